// Draws, zooms and searches a flame graph inside an SVG group. It knows nothing of the page around
// it. At full view it draws what flame.c draws, and a test holds the two to that.
"use strict";

function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// The counterpart of caption.c.
const caption = {
  time: (ns) => (ns >= 1e9 ? `${(ns / 1e9).toFixed(2)} s` : `${(ns / 1e6).toFixed(1)} ms`),
  bytes(amount) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB"];
    let unit = 0;
    for (; amount >= 1024 && unit + 1 < units.length; unit++) amount /= 1024;
    return `${amount.toFixed(unit > 0 ? 1 : 0)} ${units[unit]}`;
  },
  count: (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`,
  percent: (part, whole) => `${((100 * part) / whole).toFixed(2)}%`,

  cells(text) {
    let cells = 0;
    for (const character of text) cells += character.codePointAt(0) >= 0x2e80 ? 2 : 1;
    return cells;
  },

  fit(text, cells) {
    if (caption.cells(text) <= cells) return text;
    let start = "";
    for (const character of text) {
      cells -= caption.cells(character);
      if (cells < 1) break;
      start += character;
    }
    return start && `${start}…`;
  },
};

// The nodes are in depth-first order, in typed arrays, since there can be millions.
class FlameTree {
  constructor({ labels, nodes }) {
    const column = (Type, at) => Type.from({ length: this.length }, (_, i) => nodes[4 * i + at]);
    this.length = nodes.length / 4;
    this.labels = labels.map(([title, place, style]) => {
      return { title, place, style, text: place ? `${title} (${place})` : title };
    });
    this.label = column(Uint32Array, 0);
    this.depth = column(Uint32Array, 1);
    this.selfCount = column(Float64Array, 2);
    this.selfWeight = column(Float64Array, 3);
    this.count = this.selfCount.slice();
    this.weight = this.selfWeight.slice();
    this.size = new Uint32Array(this.length).fill(1);
    this.sumSubtrees();
  }

  sumSubtrees() {
    const parent = new Uint32Array(this.length);
    const latest = [0];
    for (let i = 1; i < this.length; i++) {
      parent[i] = latest[this.depth[i] - 1];
      latest[this.depth[i]] = i;
    }
    for (let i = this.length - 1; i > 0; i--) {
      for (const column of [this.count, this.weight, this.size]) column[parent[i]] += column[i];
    }
  }

  // Text comes first, so that "[truncated]" and "main (app.py" find what they say.
  matchLabels(query) {
    const lower = query.toLowerCase();
    const matches = this.labels.map(({ text }) => text.toLowerCase().includes(lower));
    try {
      const pattern = new RegExp(query, "i");
      return matches.includes(true) ? matches : this.labels.map(({ text }) => pattern.test(text));
    } catch {
      return matches;
    }
  }
}

// A box is the nodes from `first` up to `end`: one subtree, or a bundle of sibling subtrees.
class FlameGraph {
  constructor(group, data) {
    this.group = group;
    this.metrics = data.metrics;
    this.captionWeight = data.unit === "bytes" ? caption.bytes : caption.time;
    this.tree = new FlameTree(data);
    this.total = this.tree.weight[0];
    this.whole = { first: 0, end: this.tree.length, depth: 0, start: 0, weight: this.total };
    this.focus = this.whole;
    this.boxes = new Map(); // by element
    this.matches = null; // for each label, during a search
    group.replaceChildren(); // before the browser spends time on the first picture
  }

  boxAt(element) {
    return this.boxes.get(element.closest("g"));
  }

  labelOf(box) {
    if (!box.bundled) return this.tree.labels[this.tree.label[box.first]];
    return { title: caption.count(box.bundled, "more frame"), place: "", style: "bundle" };
  }

  // Lays `focus` out across the width, under its callers, and returns the height. Only the rows
  // between `top` and `bottom` are drawn, which keeps a graph of any depth quick.
  draw(width, top, bottom) {
    const { rowHeight } = this.metrics;
    const drawing = document.createDocumentFragment();
    let height = 0;

    this.width = width;
    this.boxes.clear();
    for (const box of this.walk()) {
      const y = box.depth * rowHeight;
      if (y >= top && y < bottom) this.boxes.set(drawing.appendChild(this.drawBox(box)), box);
      height = Math.max(height, y + rowHeight);
    }
    this.markMatches();
    this.group.replaceChildren(drawing);
    return height;
  }

  // Marks what matches, and returns its weight in the whole profile, recursion counted once.
  search(query) {
    const { tree } = this;
    let weight = 0;

    this.matches = query ? tree.matchLabels(query) : null;
    if (this.matches) this.matches[tree.label[0]] = false;
    this.markMatches();
    for (let i = 0; this.matches && i < tree.length; ) {
      const found = this.matches[tree.label[i]];
      if (found) weight += tree.weight[i];
      i += found ? tree.size[i] : 1;
    }
    return weight;
  }

  markMatches() {
    this.group.classList.toggle("searching", this.matches !== null);
    for (const [element, box] of this.boxes) {
      const labels = this.tree.label.subarray(box.first, box.bundled ? box.end : box.first + 1);
      const found = this.matches !== null && labels.some((label) => this.matches[label]);
      element.classList.toggle("match", found);
    }
  }

  toPixels(weight) {
    return (weight * this.width) / this.focus.weight;
  }

  *walk() {
    const { tree, focus, metrics } = this;
    const isWide = (weight) => this.toPixels(weight) >= metrics.minBoxWidth;
    const standsAlone = (i) => isWide(tree.weight[i]);
    const starts = [0]; // the weight to the left of the next box in each row

    for (let i = 0; i < focus.end && this.total > 0; ) {
      const depth = tree.depth[i];
      const box = { first: i, depth, start: starts[depth], bundled: 0, count: 0, weight: 0 };
      const take = (node) => {
        box.end = node + tree.size[node];
        box.count += tree.count[node];
        box.weight += tree.weight[node];
        return box.end;
      };
      const isBeside = i + tree.size[i] <= focus.first;

      if (isBeside) {
        i = take(i);
      } else if (standsAlone(i)) {
        take(i++);
      } else {
        while (i < focus.end && tree.depth[i] === depth && !standsAlone(i) &&
               this.toPixels(box.weight) < this.width / metrics.bundlesPerRow) {
          box.bundled++;
          i = take(i);
        }
      }
      starts[depth + 1] = box.start;
      starts[depth] += box.weight;
      if (!isBeside && isWide(box.weight)) yield box;
    }
  }

  drawBox(box) {
    const { rowHeight, cellWidth, textPadding, minTextCells } = this.metrics;
    const { title, place, style } = this.labelOf(box);
    const isAbove = box.depth < this.focus.depth;
    const x = isAbove ? 0 : this.toPixels(box.start - this.focus.start);
    const width = isAbove ? this.width : this.toPixels(box.weight);
    const cells = Math.floor((width - textPadding) / cellWidth);
    const element = svgElement(
      "g",
      {
        class: isAbove ? `${style} above` : style,
        transform: `translate(${x.toFixed(1)} ${box.depth * rowHeight})`,
      },
      svgElement("rect", { width: (width - 1).toFixed(1), height: rowHeight - 1, rx: 2 }),
    );

    if (cells >= minTextCells) {
      const fits = (text) => caption.cells(`${title} ${text}`) <= cells;
      const shown = svgElement("tspan", {}, [place, place.split("/").pop()].find(fits) ?? "");
      const last = place ? title.slice(title.lastIndexOf(".") + 1) : title;
      const shorter = style.startsWith("delay") ? `[${title.split(" ").pop()}` : last;
      const name = caption.fit(caption.cells(title) > cells ? shorter : title, cells);
      element.append(svgElement("text", { x: 4, y: 13 }, `${name} `, shown));
    }
    return element;
  }
}
