const panel = document.getElementById("deciding");
const points = JSON.parse(panel.dataset.points);
const slider = panel.querySelector("input");

function show() {
  const point = points[slider.value];
  for (const place of panel.querySelectorAll("[data-shows]")) {
    place.textContent = point[place.dataset.shows];
  }
  panel.querySelector(".marker").style.left = point.x;
  panel.classList.toggle("at-rule", Boolean(point.own));
  slider.setAttribute("aria-valuetext", point.share);
}

slider.addEventListener("input", show);
// After Back, a browser may move the handle without an input event.
addEventListener("pageshow", show);
show();
panel.classList.add("live");
