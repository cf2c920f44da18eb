// Brings flamegraph.svg to life: it fills the window, and answers the mouse and the keyboard.
(() => {
  const MIN_WIDTH = 760;
  const POINTER_GAP = 16;

  const page = document.documentElement;
  const part = (id) => document.getElementById(id);
  const graph = new FlameGraph(part("flame"), JSON.parse(part("data").textContent));
  const { e: margin, f: top } = part("flame").transform.baseVal[0].matrix;
  const search = part("search");
  const tooltip = part("tooltip");
  let drawnAtY = 0;

  function draw() {
    const width = Math.max(page.getBoundingClientRect().width, MIN_WIDTH);
    const { scrollY, innerHeight } = window;
    const height = graph.draw(width - 2 * margin, scrollY - innerHeight, scrollY + 2 * innerHeight);
    drawnAtY = scrollY;
    page.setAttribute("height", Math.max(top + height + margin, innerHeight));
    part("reset").disabled = graph.focus.depth === 0;
    tooltip.hidden = true;
  }

  function scroll() {
    part("header").setAttribute("transform", `translate(0 ${window.scrollY})`);
    if (Math.abs(window.scrollY - drawnAtY) > window.innerHeight / 2) draw();
  }

  function zoom(box) {
    graph.focus = box;
    draw();
  }

  function reset() {
    window.scrollTo(0, 0);
    zoom(graph.whole);
  }

  function find() {
    const weight = graph.search(search.value);
    const outcome = weight ? `${caption.percent(weight, graph.total)} matched` : "no match";
    part("matched").textContent = search.value && outcome;
  }

  function describe(box) {
    const { title, place } = graph.labelOf(box);
    const amount = (weight, count) => {
      const share = caption.percent(weight, graph.total);
      return [share, graph.captionWeight(weight), caption.count(count, "sample")].join(" · ");
    };
    const { selfWeight, selfCount } = graph.tree;

    part("tooltip-title").textContent = title;
    part("tooltip-place").textContent = box.bundled ? "Click to zoom in." : place;
    part("tooltip-total").textContent = amount(box.weight, box.count);
    part("tooltip-self").textContent = amount(selfWeight[box.first], selfCount[box.first]);
    part("tooltip-self").parentNode.hidden = box.bundled > 0;
  }

  function point({ target, clientX, clientY }) {
    const box = graph.boxAt(target);
    tooltip.hidden = !box;
    if (!box) return;
    describe(box);
    const { offsetWidth, offsetHeight } = tooltip;
    const fitsBelow = clientY + POINTER_GAP + offsetHeight < window.innerHeight;
    const x = Math.min(clientX + POINTER_GAP, window.innerWidth - offsetWidth - 2 * margin);
    const y = fitsBelow ? clientY + POINTER_GAP : clientY - POINTER_GAP - offsetHeight;
    tooltip.style.transform = `translate(${Math.max(x, 0)}px, ${Math.max(y, 0)}px)`;
  }

  function press(event) {
    const isFindKey = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (isFindKey || (event.key === "/" && event.target !== search)) {
      event.preventDefault();
      search.select();
    } else if (event.key === "Escape" && search.value) {
      search.value = "";
      search.blur();
      find();
    } else if (event.key === "Escape") {
      search.blur();
      reset();
    }
  }

  if (graph.total === 0) return;
  page.classList.add("live");
  page.removeAttribute("viewBox");
  page.setAttribute("width", "100%");
  draw();

  part("flame").addEventListener("click", ({ target }) => zoom(graph.boxAt(target)));
  part("reset").addEventListener("click", reset);
  search.addEventListener("input", find);
  page.addEventListener("mousemove", point);
  page.addEventListener("mouseleave", () => (tooltip.hidden = true));
  window.addEventListener("keydown", press);
  window.addEventListener("resize", draw);
  window.addEventListener("scroll", scroll);
})();
