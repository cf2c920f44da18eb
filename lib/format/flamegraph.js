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

  function draw() {
    const width = Math.max(page.getBoundingClientRect().width, MIN_WIDTH);
    const height = graph.draw(width - 2 * margin);
    page.setAttribute("height", Math.max(top + height + margin, window.innerHeight));
    part("reset").disabled = graph.focus.depth === 0;
    tooltip.hidden = true;
  }

  function zoom(box) {
    graph.focus = box;
    draw();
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
      return [share, caption.time(weight), caption.count(count, "sample")].join(" · ");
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
      find();
    } else if (event.key === "Escape") {
      zoom(graph.whole);
    }
  }

  if (graph.total === 0) return;
  page.classList.add("live");
  page.removeAttribute("viewBox");
  page.setAttribute("width", "100%");
  draw();

  part("flame").addEventListener("click", ({ target }) => zoom(graph.boxAt(target)));
  part("reset").addEventListener("click", () => zoom(graph.whole));
  search.addEventListener("input", find);
  page.addEventListener("mousemove", point);
  page.addEventListener("mouseleave", () => (tooltip.hidden = true));
  window.addEventListener("keydown", press);
  window.addEventListener("resize", draw);
  window.addEventListener("scroll", () => {
    part("header").setAttribute("transform", `translate(0 ${window.scrollY})`);
  });
})();
