/* The plan, and the small parts that all views are made of.
 *
 * Text only ever enters the page as a text node, so no name from a model can become markup. */

const byId = id => document.getElementById(id);

/* Control characters show as on the terminal. */
const plan = JSON.parse(byId("plan").textContent, (key, value) =>
    typeof value === "string" ? value.replace(/\p{C}/gu, "?") : value);

const steps = plan.steps;
const sources = steps.map(step => [...new Set(step.sources)]);
const readers = steps.map(() => []);
sources.forEach((own, index) => own.forEach(source => readers[source].push(index)));

const timeOf = list => list.reduce((sum, step) => sum + step.cost_us, 0);
const totalTime = timeOf(steps);
const slowestFirst = [...steps.keys()].sort((a, b) => steps[b].cost_us - steps[a].cost_us);
const isConversion = step => step.kind !== "compute";

/* ---- Words ---- */

function timeText({cost_us: time, is_measured: isMeasured}) {
    const amount = time < 1000 ? `${time.toFixed(1)} \u00b5s` : `${(time / 1000).toFixed(2)} ms`;
    return isMeasured ? amount : `~${amount}`;
}

function totalText(list) {
    const isMeasured = list.every(step => step.is_measured || !step.cost_us);
    return timeText({cost_us: timeOf(list), is_measured: isMeasured});
}

const shareText = time => `${(totalTime ? 100 * time / totalTime : 0).toFixed(1)}%`;
const countText = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const shapeText = shape => shape.join("\u00d7") || "scalar";
const stepText = step => `${step.detail}, ${step.name}, ${step.place}, ${timeText(step)}`;

/* Of a conversion's "host fp32 nchw -> host fp16 nchw", only what changes. */
function titleOf(step) {
    if (!isConversion(step))
        return step.detail;

    const [from, to = []] = step.detail.split(" -> ").map(form => form.split(" "));
    const own = (words, others) => words.filter(word => !others.includes(word)).join(" ");
    return own(from, to) && own(to, from) ? `${own(from, to)} \u2192 ${own(to, from)}` : step.kind;
}

/* ---- Looks: a place has a letter too, so that nothing depends on colour alone ---- */

function lookFor(letter, colour) {
    const [red, green, blue] = colour.match(/\w\w/g).map(pair => parseInt(pair, 16));
    const isLight = 0.3 * red + 0.59 * green + 0.11 * blue > 100;
    return {letter, style: `--place: ${colour}; --letter: ${isLight ? "black" : "white"}`};
}

const CONVERSION_LOOK = lookFor("\u21c4", "#49525f");
const UNUSED_LOOK = lookFor("\u2013", "#e3e6eb");
const looks = new Map(plan.places.map(({place}, i) =>
    [place, lookFor(i < 26 ? String.fromCharCode(65 + i) : `${i + 1}`, plan.colours[i])]));

const lookOfPlace = place => looks.get(place) ?? UNUSED_LOOK;
const lookOfStep = step => isConversion(step) ? CONVERSION_LOOK : lookOfPlace(step.place);

/* ---- Elements ---- */

function fill(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes))
        element.setAttribute(name, value);
    element.append(...children);
    return element;
}

function html(tag, attributes, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
    return fill(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);
}

/* For lists that may be too long to spread into a call. */
function setChildren(parent, children) {
    parent.replaceChildren();
    children.forEach(child => parent.append(child));
}
