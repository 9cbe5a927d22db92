// A line in a band, as for the estimate against the labels; and a bar with its interval.

function ticks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step + 0);
}

function extent(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = high > low ? 0 : Math.abs(low) / 10 || 1;
  return [low - room, high + room];
}

// Each point is [x, y, low, high], and y may be null.
function chart(points, look) {
  const { width, height, title, unit = "", yText = (y) => amount(y, 6), dot, isCount } = look;
  const [x0, x1] = extent([...points.map(([x]) => x), ...(dot ? [0, 10] : [])]);
  const values = points.flatMap(([, ...ys]) => ys).filter((y) => y !== null);
  const [y0, y1] = extent([...values, ...(isCount ? [0, 4] : [])]);
  const levels = ticks(y0, y1, 4);
  const left = 10 + 6.5 * Math.max(...levels.map((level) => yText(level).length), 1);
  const bottom = height - 20;
  const X = (x) => left + ((x - x0) / (x1 - x0)) * (width - left - 8);
  const Y = (y) => bottom - ((y - y0) / (y1 - y0)) * (bottom - 6);
  const path = (at) => points.filter((p) => p[at] !== null).map((p) => [X(p[0]), Y(p[at])]);
  const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);
  const [lastX, lastY] = path(1).at(-1) ?? [];
  return shape(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    shape("polygon", { points: [...path(2), ...path(3).reverse()].join(" ") }),
    ...levels.flatMap((y) => [
      shape("line", { x1: left, x2: width, y1: Y(y), y2: Y(y) }),
      label(left - 6, Y(y) + 4, "end", yText(y)),
    ]),
    ...ticks(x0, x1, width / 70).map((x, i) =>
      label(X(x), height - 3, "middle", amount(x, 6) + (i ? "" : unit)),
    ),
    shape("polyline", { points: path(1).join(" ") }),
    ...(dot ? [shape("circle", { cx: lastX, cy: lastY, r: 3.5 })] : []),
  );
}

function intervalBar({ value, low, high }, longest) {
  const at = (share) => `${(100 * share) / longest}%`;
  const end = (share) => shape("line", { x1: at(share), x2: at(share), y1: 4, y2: 12 });
  return shape(
    "svg",
    { class: "interval", "aria-hidden": true },
    shape("rect", { width: at(value), height: 16, rx: 3 }),
    shape("line", { x1: at(low), x2: at(high), y1: 8, y2: 8 }),
    end(low),
    end(high),
  );
}
