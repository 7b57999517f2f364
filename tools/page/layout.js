/* A layered drawing of a graph whose nodes come after their sources.
 *
 * Each node gets a layer. A result that is read further down passes the layers between in a lane,
 * which all its readers share. Nodes and lanes are the slots of a layer: they are ordered so that
 * few edges cross, and then moved towards their neighbours. */

const NODE = {width: 220, height: 40};
const LAYER_PITCH = 62, NODE_GAP = 22, LANE_GAP = 12, MARGIN = 24;
const ORDER_SWEEPS = 6, POSITION_SWEEPS = 24;

/* Lanes can grow with the square of the graph. Edges past this budget run straight. */
const MAX_LANE_SLOTS = 40000;

function newSlot(layer, width) {
    return {layer, width, above: [], below: [], order: 0, x: 0, y: 0};
}

function link(upper, lower) {
    upper.below.push(lower);
    lower.above.push(upper);
}

function meanOf(slots, key) {
    return slots.reduce((sum, slot) => sum + slot[key], 0) / slots.length;
}

/* As high as its sources allow; then a node that has more readers than sources sinks to them. */
function assignLayers(sources, readers) {
    const layers = [];

    for (const own of sources)
        layers.push(own.reduce((layer, source) => Math.max(layer, layers[source] + 1), 0));
    for (let node = sources.length - 1; node >= 0; node--)
        if (readers[node].length > sources[node].length)
            layers[node] = readers[node].reduce((top, r) => Math.min(top, layers[r]), Infinity) - 1;
    return layers;
}

/* Gives each edge the slots that it passes. Short edges come first, for the budget's sake. */
function routeEdges(nodes, sources) {
    const edges = sources.flatMap((own, to) => own.map(from => ({from, to, lane: []})));
    const span = edge => nodes[edge.to].layer - nodes[edge.from].layer - 1;
    const lanes = nodes.map(() => []);
    let budget = MAX_LANE_SLOTS;

    for (const edge of edges.sort((a, b) => span(a) - span(b))) {
        const lane = lanes[edge.from], source = nodes[edge.from];

        edge.isShortcut = span(edge) > budget;
        if (edge.isShortcut)
            continue;
        budget -= span(edge);
        while (lane.length < span(edge)) {
            const slot = newSlot(source.layer + lane.length + 1, 0);
            link(lane.at(-1) ?? source, slot);
            lane.push(slot);
        }
        edge.lane = lane.slice();
        link(lane.at(-1) ?? source, nodes[edge.to]);
    }
    return {edges, slots: nodes.flatMap((node, i) => [node, ...lanes[i]])};
}

/* Calls `visit` for the layers downwards and upwards in turn, with the side that it comes from. */
function sweep(layers, count, visit) {
    for (let pass = 0; pass < count; pass++)
        for (const layer of pass % 2 ? [...layers].reverse() : layers)
            visit(layer, pass % 2 ? "below" : "above", pass);
}

/* Sorts by the neighbours' mean order. A slot with none on that side keeps its position. */
function orderLayer(layer, side) {
    const movers = layer.filter(slot => slot[side].length);
    const keys = new Map(movers.map(slot => [slot, meanOf(slot[side], "order")]));
    let next = 0;

    movers.sort((a, b) => keys.get(a) - keys.get(b));
    layer.forEach((slot, i) => {
        layer[i] = slot[side].length ? movers[next++] : slot;
        layer[i].order = i;
    });
}

function spacing(left, right) {
    return (left.width + right.width) / 2 + (left.width && right.width ? NODE_GAP : LANE_GAP);
}

/* A slot wants to be in line with its neighbours of its own sort, so that both chains of nodes and
 * lanes run straight. */
function wishOf(slot, side) {
    const alike = slot[side].filter(other => other.width === slot.width);

    if (alike.length)
        return {x: meanOf(alike, "x"), weight: 1};
    return {x: slot[side].length ? meanOf(slot[side], "x") : slot.x, weight: 0.001};
}

/* The positions that keep order and spacing with the least squared distance from the wishes: slots
 * that would collide merge into a block, which sits at their weighted mean. */
function positionLayer(layer, side) {
    const blocks = [], offsets = [];

    layer.forEach((slot, i) => {
        const {x, weight} = wishOf(slot, side);
        offsets.push(i ? offsets[i - 1] + spacing(layer[i - 1], slot) : 0);

        const block = {first: i, end: i + 1, x: x - offsets[i], weight};
        while (blocks.length && blocks.at(-1).x > block.x) {
            const left = blocks.pop();
            block.weight += left.weight;
            block.x += (left.x - block.x) * left.weight / block.weight;
            block.first = left.first;
        }
        blocks.push(block);
    });
    for (const block of blocks)
        for (let i = block.first; i < block.end; i++)
            layer[i].x = block.x + offsets[i];
}

/* `sources` and `readers` list each node's neighbours once. A slot's x and y are its centre. */
function layOut(sources, readers) {
    const nodes = assignLayers(sources, readers).map(layer => newSlot(layer, NODE.width));
    const {edges, slots} = routeEdges(nodes, sources);
    const depth = nodes.reduce((most, node) => Math.max(most, node.layer + 1), 0);
    const layers = Array.from({length: depth}, () => []);

    for (const slot of slots)
        slot.order = layers[slot.layer].push(slot) - 1;
    sweep(layers, ORDER_SWEEPS + 1, orderLayer);
    sweep(layers, POSITION_SWEEPS + 1, positionLayer);

    const left = slots.reduce((least, slot) => Math.min(least, slot.x - slot.width / 2), Infinity);
    for (const slot of slots) {
        slot.x = Math.round(slot.x - left) + MARGIN;
        slot.y = MARGIN + NODE.height / 2 + slot.layer * LAYER_PITCH;
    }
    return {
        nodes, edges,
        width: slots.reduce((most, slot) => Math.max(most, slot.x + slot.width / 2), 0) + MARGIN,
        height: 2 * MARGIN + NODE.height + Math.max(depth - 1, 0) * LAYER_PITCH,
    };
}
