// Showing a row: its texts, pictures, spectrum and fields; and a row in a list.

function pixelPicture(lines) {
  const canvas = element("canvas", { width: lines[0].length, height: lines.length, role: "img" });
  const greys = lines.flat().flatMap((ink) => [255 - ink, 255 - ink, 255 - ink, 255]);
  const image = new ImageData(Uint8ClampedArray.from(greys), canvas.width);
  canvas.getContext("2d").putImageData(image, 0, 0);
  canvas.ariaLabel = "The row's pixels";
  return canvas;
}

// Resolves once the picture can be drawn, so that no row is labelled before it is seen.
async function filePicture(row, name, position, isSmall) {
  const src = address(`/picture/${row}/${position}`, isSmall ? { small: 1 } : {});
  const image = element("img", { src, alt: name });
  const missing = quiet(name ? `${name} cannot be shown.` : "This row has no picture.");
  return name ? image.decode().then(() => image, () => missing) : missing;
}

function textBlock([name, text], _, all) {
  const body = element("p.text", { dir: "auto" }, text);
  body.classList.toggle("long", text.length > 320 || all.length > 2);
  return element("div", {}, all.length > 1 && quiet(name), text ? body : quiet("No text."));
}

function fieldList(fields, more) {
  const field = ([name, value]) =>
    element(
      value.length > 40 ? "div.wide" : "div",
      {},
      element("dt", {}, element("div.cut", { title: name }, name)),
      element("dd", { dir: "auto" }, value || "–"),
    );
  const rest = more > 0 && element("div.wide.quiet", {}, `and ${counted(more, "more column")}`);
  return element("dl.fields", {}, ...fields.map(field), rest);
}

const spectrumSizes = new ResizeObserver((entries) => {
  const title = "The row's spectrum, in the band that holds most others";
  for (const { target, contentRect: { width, height } } of entries) {
    if (width) target.replaceChildren(chart(target.points, { width, height, title }));
    else if (target.firstChild && !target.isConnected) spectrumSizes.unobserve(target);
  }
});

const rowName = ({ row, id }) => `Row ${whole(row + 1)}${id ? ` · ${id}` : ""}`;

async function rowParts(row, isTile = false) {
  const files = row.pictures.map((name, i) => filePicture(row.row, name, i, isTile));
  const pictures = await Promise.all(files);
  if (row.pixels) pictures.push(pixelPicture(row.pixels));
  const spectrum = row.spectrum && element("div.spectrum", { points: row.spectrum });
  if (spectrum) spectrumSizes.observe(spectrum);
  const most = !isTile ? Infinity : pictures.length || row.texts.length || spectrum ? 2 : 6;
  const fields = row.fields.slice(0, most);
  return [
    pictures.length && element("div.pictures", {}, ...pictures),
    ...row.texts.map(textBlock),
    spectrum,
    fields.length && fieldList(fields, row.more_fields + row.fields.length - fields.length),
  ].filter(Boolean);
}

function matchLine(parts) {
  const nodes = parts.map((part, i) => (i % 2 ? element("mark", {}, part) : part));
  return element("span.match", { dir: "auto" }, ...nodes);
}

function entryButton(entry, onclick) {
  const src = address(`/picture/${entry.row}/0`, { small: 1 });
  const tag = (kind, text) => element(`span.tag${kind}`, { title: text }, text);
  return element(
    "button.entry",
    { type: "button", onclick },
    element("span.quiet", {}, whole(entry.row + 1)),
    entry.has_picture && element("img", { src, alt: "", loading: "lazy" }),
    entry.pixels && pixelPicture(entry.pixels),
    entry.match?.length ? matchLine(entry.match) : cut(entry.excerpt),
    ...(entry.sides?.map(sideTag) ?? [
      entry.label !== null ? tag("", entry.label) : entry.skipped && tag(".none", "skipped"),
    ]),
    entry.rival && tag(".warn", `${entry.rival}?`),
  );
}
