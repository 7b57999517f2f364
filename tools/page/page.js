/* What the user does: choosing a step, searching, and moving about. */

const ZOOM_STEP = 1.25, READABLE_ZOOM = 0.85;

let chosen = 0, matches = slowestFirst;

/* The address keeps the step, as in plan.html#12. */
function choose(index) {
    if (!steps[index])
        return;

    const hadFocus = byId("detail").contains(document.activeElement);
    chosen = index;
    markChosen(index);
    showDetail(index);
    reveal(layout.nodes[index]);
    for (const row of byId("steps").querySelectorAll(".row"))
        row.classList.toggle("chosen", Number(row.dataset.step) === index);
    if (hadFocus)
        byId("detail").focus();
    history.replaceState(null, "", `#${index}`);
}

function chooseByAddress() {
    const index = parseInt(location.hash.slice(1), 10);
    choose(steps[index] ? index : slowestFirst[0]);
}

/* ---- Searching ---- */

const searchTexts = steps.map(step => [
    step.kind, isConversion(step) ? "conversion" : "", step.detail, step.name,
    step.place, step.kernel,
].join(" ").toLowerCase());

/* "conv" is an op, and must not find every conversion. */
const hasWord = (text, word) =>
    (word.length > "conv".length ? text : text.replace(/conver(sion|t)/g, "")).includes(word);

function search(query) {
    const words = query.toLowerCase().split(" ").filter(Boolean);

    if (byId("search").value !== query)
        byId("search").value = query;
    matches = slowestFirst.filter(index => words.every(word => hasWord(searchTexts[index], word)));
    showList(matches, words.length > 0);
    markMatches(new Set(matches));
}

/* ---- Keys ---- */

/* The nearest in the drawing, from left to right. */
function nearest(candidates) {
    const distance = index => Math.abs(layout.nodes[index].x - layout.nodes[chosen].x);
    return [...candidates].sort((a, b) => distance(a) - distance(b))[0];
}

function beside(direction) {
    const own = layout.nodes[chosen];
    return nearest([...steps.keys()].filter(index => layout.nodes[index].layer === own.layer &&
        Math.sign(layout.nodes[index].x - own.x) === direction));
}

const PAGE_KEYS = {
    "/": () => byId("search").focus(),
    "n": () => choose(chosen + 1),
    "p": () => choose(chosen - 1),
    "+": () => setZoom(zoom * ZOOM_STEP),
    "-": () => setZoom(zoom / ZOOM_STEP),
    "0": () => setZoom(fittingZoom()),
    Escape: () => search(""),
};

const GRAPH_KEYS = {
    ...PAGE_KEYS,
    ArrowUp: () => choose(nearest(sources[chosen] ?? [])),
    ArrowDown: () => choose(nearest(readers[chosen] ?? [])),
    ArrowLeft: () => choose(beside(-1)),
    ArrowRight: () => choose(beside(1)),
    Home: () => choose(0),
    End: () => choose(steps.length - 1),
};

const SEARCH_KEYS = {
    Enter: () => choose(matches[(matches.indexOf(chosen) + 1) % matches.length]),
    Escape: () => {
        search("");
        viewport.focus();
    },
};

function onKey(event) {
    const keys = event.target === byId("search") ? SEARCH_KEYS :
                 event.target === viewport ? GRAPH_KEYS : PAGE_KEYS;

    if (keys[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
        event.preventDefault();
        keys[event.key]();
    }
}

/* ---- The pointer ---- */

function onClick(event) {
    const {step, query} = event.target.closest("[data-step], [data-query]")?.dataset ?? {};

    if (step)
        choose(Number(step));
    else if (query)
        search(query === byId("search").value ? "" : query);
}

function dragOverview(event) {
    if (event.buttons)
        centreOn(overviewPoint(event));
}

function dragGraph(event) {
    if (event.buttons && event.pointerType === "mouse")
        viewport.scrollBy(-event.movementX, -event.movementY);
}

function zoomByWheel(event) {
    if (event.ctrlKey) {
        event.preventDefault();
        setZoom(zoom * ZOOM_STEP ** -Math.sign(event.deltaY));
    }
}

/* ---- The start ---- */

function listen() {
    addEventListener("keydown", onKey);
    addEventListener("click", onClick);
    addEventListener("hashchange", chooseByAddress);
    addEventListener("resize", moveOverviewCursor);
    viewport.addEventListener("scroll", moveOverviewCursor);
    viewport.addEventListener("pointermove", dragGraph);
    viewport.addEventListener("wheel", zoomByWheel, {passive: false});
    byId("overview").addEventListener("pointerdown", dragOverview);
    byId("overview").addEventListener("pointermove", dragOverview);
    byId("search").addEventListener("input", event => search(event.target.value));
    byId("zoom-in").addEventListener("click", PAGE_KEYS["+"]);
    byId("zoom-out").addEventListener("click", PAGE_KEYS["-"]);
    byId("zoom-fit").addEventListener("click", PAGE_KEYS["0"]);
}

showSummary();
showPlaces();
showRace();
drawPlan();
search("");
setZoom(Math.max(fittingZoom(), READABLE_ZOOM));
viewport.scrollTop = 0;
chooseByAddress();
moveOverviewCursor();
listen();
viewport.focus();
