/* The three drawings: the graph, its overview, and the timeline. */

const MIN_ZOOM = 0.1, MAX_ZOOM = 2, TAB_WIDTH = 22, PADDING = 7;

const layout = layOut(sources, readers);
const viewport = byId("viewport");
let zoom = 1;

/* ---- The graph ---- */

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
    ruler.font = `${font} system-ui, sans-serif`;
    return ruler.measureText(text).width;
}

/* Cuts out the middle, since names tend to differ at their ends. */
function shorten(text, font, room) {
    if (textWidth(text, font) <= room)
        return text;

    const letters = [...text];
    for (let half = Math.min(letters.length >> 1, 20); ; half--) {
        const cut = [...letters.slice(0, half), "\u2026", ...letters.slice(-half)].join("");
        if (half <= 1 || textWidth(cut, font) <= room)
            return cut;
    }
}

function drawNode(step, index) {
    const {width, height} = NODE, slot = layout.nodes[index], look = lookOfStep(step);
    const x = TAB_WIDTH + PADDING, room = width - x - PADDING, time = timeText(step);
    const share = step.cost_us / (steps[slowestFirst[0]].cost_us || 1);

    return svg("g", {
        id: `step-${index}`, class: isConversion(step) ? "node conversion" : "node",
        role: "option", "data-step": index, style: look.style,
        transform: `translate(${slot.x - width / 2} ${slot.y - height / 2})`,
    },
    svg("title", {}, stepText(step)),
    svg("rect", {class: "box", width, height, rx: isConversion(step) ? 14 : 4}),
    svg("rect", {class: "tab", x: 2, y: isConversion(step) ? 10 : 2, width: TAB_WIDTH - 2,
                 height: height - (isConversion(step) ? 20 : 4), rx: isConversion(step) ? 10 : 3}),
    svg("rect", {class: "share", x, y: height - 5, width: room * share, height: 3}),
    svg("text", {class: "letter", x: TAB_WIDTH / 2 + 1, y: 24}, look.letter),
    svg("text", {class: "op", x, y: 16},
        shorten(titleOf(step), "bold 12px", room - textWidth(time, "11px") - 4)),
    svg("text", {class: "time", x: width - PADDING, y: 16}, time),
    svg("text", {class: "name", x, y: 30}, shorten(step.name, "11px", room)));
}

/* An edge bends only between layers, and meets a node on the side that it comes from. */
function drawEdge({from, to, lane, isShortcut}) {
    const half = NODE.height / 2, reach = NODE.width / 2 - 20;
    const first = layout.nodes[from], last = layout.nodes[to];
    const port = (node, other) => node.x + reach * Math.tanh((other.x - node.x) / NODE.width);
    let x = port(first, lane[0] ?? last), y = first.y + half, d = `M${x} ${y}`;

    for (const slot of [...lane, last]) {
        const next = slot === last ? port(last, lane.at(-1) ?? first) : slot.x;
        const top = slot.y - half - (slot === last ? 5 : 0), middle = (y + top) / 2;

        y = slot === last ? slot.y - half : slot.y + half;
        d += `C${x} ${middle} ${next} ${middle} ${next} ${top}V${y}`;
        x = next;
    }
    return svg("path", {d, class: isShortcut ? "shortcut" : ""});
}

const nodeElements = steps.map(drawNode);
const edgeElements = layout.edges.map(drawEdge);

/* ---- Moving about. A point is in the layout's coordinates. ---- */

function visibleArea() {
    const graph = byId("graph").getBoundingClientRect(), frame = viewport.getBoundingClientRect();

    return {x: (frame.left - graph.left) / zoom, y: (frame.top - graph.top) / zoom,
            width: viewport.clientWidth / zoom, height: viewport.clientHeight / zoom};
}

function centreOn({x, y}) {
    viewport.scrollTo(x * zoom - viewport.clientWidth / 2, y * zoom - viewport.clientHeight / 2);
}

function reveal(point) {
    const {x, y, width, height} = visibleArea();
    const isWithin = (value, start, size, border) =>
        value >= start + border && value <= start + size - border;

    if (!isWithin(point.x, x, width, NODE.width / 2) || !isWithin(point.y, y, height, LAYER_PITCH))
        centreOn(point);
}

function setZoom(wanted) {
    const {x, y, width, height} = visibleArea();

    zoom = Math.min(Math.max(wanted, MIN_ZOOM), MAX_ZOOM);
    fill(byId("graph"), {width: layout.width * zoom, height: layout.height * zoom}, []);
    centreOn({x: x + width / 2, y: y + height / 2});
    moveOverviewCursor();
}

const fittingZoom = () => Math.min(viewport.clientWidth / layout.width, 1);

/* ---- The overview ---- */

const overviewCursor = svg("rect", {class: "cursor"});
const overviewElements = layout.nodes.map(({x, y}, index) => svg("rect", {
    x: x - NODE.width / 2, y: y - NODE.height / 2, ...NODE, style: lookOfStep(steps[index]).style,
}));

function moveOverviewCursor() {
    fill(overviewCursor, visibleArea(), []);
}

function overviewPoint(event) {
    const toLayout = byId("overview").getScreenCTM().inverse();
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(toLayout);
}

/* ---- The timeline, in percent of the whole ---- */

const timelineCursor = svg("rect", {class: "cursor", y: -0.1, height: 1.2});
const timelineElements = [];

function drawTimeline() {
    let x = 0;

    steps.forEach((step, index) => {
        const width = 100 * step.cost_us / (totalTime || 1);
        timelineElements.push(svg("rect", {
            x, width, y: isConversion(step) ? 0.25 : 0, height: isConversion(step) ? 0.5 : 1,
            class: index % 2 ? "alternate" : "", style: lookOfStep(step).style, "data-step": index,
        }, svg("title", {}, stepText(step))));
        x += width;
    });
    byId("timeline").setAttribute("viewBox", "0 0 100 1");
    setChildren(byId("timeline"), [...timelineElements, timelineCursor]);
}

/* ---- All three ---- */

function drawPlan() {
    for (const id of ["graph", "overview"])
        byId(id).setAttribute("viewBox", `0 0 ${layout.width} ${layout.height}`);
    setChildren(byId("edges"), edgeElements);
    setChildren(byId("nodes"), nodeElements);
    setChildren(byId("overview"), [...overviewElements, overviewCursor]);
    drawTimeline();
}

function markChosen(index) {
    const span = timelineElements[index];

    nodeElements.forEach((node, i) => node.classList.toggle("chosen", i === index));
    layout.edges.forEach(({from, to}, i) =>
        edgeElements[i].classList.toggle("chosen", from === index || to === index));
    fill(timelineCursor,
         {x: span.getAttribute("x"), width: Math.max(span.getAttribute("width"), 0.05)}, []);
    viewport.setAttribute("aria-activedescendant", nodeElements[index].id);
}

function markMatches(matches) {
    for (const elements of [nodeElements, overviewElements, timelineElements])
        elements.forEach((element, i) => element.classList.toggle("unmatched", !matches.has(i)));
}
