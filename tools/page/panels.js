/* The text around the graph: the summary, the lists, and the chosen step's details. */

const SLOWEST_LISTED = 20, MATCHES_LISTED = 200;

/* A row with data-step or data-query is a button, which chooses that step or searches for that. */
function row(look, label, amount, note, action) {
    return html("li", {}, html(action ? "button" : "div", {class: "row", ...action},
        look ? html("span", {class: "badge", style: look.style}, look.letter) : "",
        html("span", {class: "label", title: label}, label),
        html("span", {}, amount),
        html("span", {class: "note"}, note)));
}

function stepRow(index) {
    const step = steps[index];
    return row(lookOfStep(step), titleOf(step), timeText(step), step.name, {"data-step": index});
}

/* ---- The whole plan ---- */

function showSummary() {
    const estimated = timeOf(steps.filter(step => !step.is_measured));
    const isBeaten = plan.contenders?.some(one => one.is_kept && one.name !== "cost");
    const byCost = isBeaten ? "placed by priority, which ran faster than the plan by cost" :
        `placed by cost, ${plan.optimal ? "proven" : "not proven"} optimal`;

    document.title = `${plan.model}: Oarlock plan`;
    byId("model").textContent = plan.model;
    byId("summary").append(html("b", {}, totalText(steps)), [
        " predicted",
        estimated ? `${shareText(estimated)} estimated (~)` : "all measured",
        countText(steps.length, "step"),
        plan.policy === "cost" ? byCost : "placed by priority",
    ].join(" \u00b7 "));
}

function groupRow(look, label, members, query) {
    const count = countText(members.length, "step"), share = shareText(timeOf(members));
    return row(look, label, "", `${count}, ${totalText(members)}, ${share}`, {"data-query": query});
}

function showPlaces() {
    const rows = plan.places.map(({place}) => groupRow(lookOfPlace(place), place,
        steps.filter(step => !isConversion(step) && step.place === place), `compute ${place}`));

    rows.push(groupRow(CONVERSION_LOOK, "conversions", steps.filter(isConversion), "conversion"));
    setChildren(byId("places"), rows);
}

function showRace() {
    const contenders = plan.contenders ?? [], hasStages = contenders.some(one => one.stage);

    byId("race").hidden = !contenders.length;
    setChildren(byId("contenders"), contenders.map(({name, stage, measured_ms, is_kept}) => {
        const notes = [name !== "cost" && "first by priority", hasStages && `stage ${stage}`,
                       is_kept && "kept"];
        return row(null, name === "cost" ? "by cost" : name,
                   timeText({cost_us: 1000 * measured_ms, is_measured: true}),
                   notes.filter(Boolean).join(", "));
    }));
}

function showList(matches, isSearch) {
    const listed = matches.slice(0, isSearch ? MATCHES_LISTED : SLOWEST_LISTED);
    const found = `${countText(matches.length, "step")} found, ` +
                  totalText(matches.map(index => steps[index]));

    byId("listed").textContent = !isSearch ? "Slowest steps" :
        listed.length < matches.length ? `${found}; the slowest ${listed.length}` : found;
    setChildren(byId("steps"), listed.map(stepRow));
}

/* ---- One step ---- */

function factsOf(step, index) {
    const rate = step.multiply_adds && step.cost_us && 2 * step.multiply_adds / step.cost_us / 1000;
    const isOutput = plan.outputs.some(output => output.name === step.name);
    const facts = {
        Step: step.stage ? `${index}, in stage ${step.stage}` : `${index}`,
        Tensor: isOutput ? `${step.name} (an output)` : step.name,
        Shape: `${shapeText(step.shape)} ${step.dtype}`,
        Conversion: isConversion(step) && step.kind,
        Place: step.place,
        Device: step.device,
        Kernel: step.kernel,
        Time: `${timeText(step)} ${step.is_measured ? "measured" : "estimated"}, ` +
              shareText(step.cost_us),
        Rate: rate && `${rate.toFixed(1)} GFLOP/s`,
        Why: step.reason,
    };

    return html("dl", {}, ...Object.entries(facts).filter(([, value]) => value)
        .flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

/* The fastest come first, and the places that declined last. */
function alternativeRows(step) {
    const offers = step.alternatives.filter(other => other.kernel);
    const declines = step.alternatives.filter(other => !other.kernel);

    return [
        ...offers.sort((a, b) => a.cost_us - b.cost_us).map(other => row(lookOfPlace(other.place),
            other.place, Number.isFinite(other.cost_us) ? timeText(other) : "ruled out",
            `${other.kernel}: ${other.reason}`)),
        ...declines.map(other =>
            row(lookOfPlace(other.place), other.place, "declined", other.reason)),
    ];
}

function section(id, title, rows) {
    const list = html("ul", {id});

    setChildren(list, rows);
    return rows.length ? [html("h2", {}, title), list] : [];
}

function unaskedNote(step) {
    if (isConversion(step))
        return [];
    if (plan.policy === "priority")
        return [html("p", {class: "faint"},
                     "Places of lower priority were not asked. The cost policy asks all.")];
    if (!step.alternatives.length)
        return [html("p", {class: "faint"}, "No other candidate was considered.")];
    return [];
}

function showDetail(index) {
    const step = steps[index];

    byId("detail").replaceChildren(
        html("h2", {class: "title"}, step.detail),
        factsOf(step, index),
        ...section("alternatives", "Rejected alternatives", alternativeRows(step)),
        ...unaskedNote(step),
        ...section("sources", "Reads", sources[index].map(stepRow)),
        ...section("readers", "Is read by", readers[index].map(stepRow)));
}
