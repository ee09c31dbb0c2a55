// The report's look, and the pieces that it is put together from.

#let case = json("case.json")
#let result = case.result

#let ink = rgb("#212529")
#let quiet = rgb("#5c636a")
#let hairline = 0.5pt + rgb("#ced4da")
#let tint = rgb("#f4f5f7")
#let dye = rgb("#c2255c")
#let side-margin = 21mm

#let styled(body) = {
  set document(title: "Trace report " + case.trace_id, author: "dyetrace")
  set text(font: case.families, size: 9.8pt, fill: ink, lang: "en", hyphenate: false)
  set par(leading: 0.66em, spacing: 1.15em)
  set page(paper: "a4", margin: (x: side-margin, top: 18mm, bottom: 22mm), footer: context {
    set text(size: 7.5pt, fill: quiet)
    [Trace #case.trace_id #h(1fr) Page #counter(page).display("1 of 1", both: true)]
  })
  show heading.where(level: 1): set heading(numbering: "1")
  show heading.where(level: 1): set text(size: 13pt, weight: "semibold")
  show heading.where(level: 1): set block(above: 1.9em, below: 0.9em)
  show heading.where(level: 2): set text(size: 9.8pt, weight: "semibold")
  show heading.where(level: 2): set block(above: 1.6em, below: 1em)
  set list(spacing: 0.9em, marker: text(fill: quiet)[•])
  set table(stroke: (_, _) => (bottom: hairline), inset: (left: 0pt, right: 8pt, y: 5pt))
  show table: set text(size: 8.5pt)
  body
}

#let note(body) = text(size: 8.5pt, fill: quiet, body)
#let code(value) = text(font: "DejaVu Sans Mono", size: 7.8pt, value)
#let number(value) = str(value).clusters().rev().chunks(3).map(array.join).join(",").rev()
#let count(value, one, many) = [#number(value) #if value == 1 { one } else { many }]
#let tenths(value) = {
  let rounded = str(calc.round(value, digits: 1))
  if "." in rounded { rounded } else { rounded + ".0" }
}
#let odds(bounded) = box(bounded.odds)

// Keeps its body on one page, unless that is long.
#let together(body, above: 1.6em, sticky: false) = context block(
  breakable: measure(body, width: page.width - 2 * side-margin).height > 100mm, above: above, sticky: sticky, body,
)

// A user's text. A word too long for a line may break anywhere.
#let given(value) = value.split(" ").map(word => {
  let letters = word.clusters()
  if letters.len() > 40 { letters.chunks(4).map(array.join).join(box()) } else { word }
}).join(" ")

// A name is kept on one line if it can be, since half of one that runs from right to left is easily misread.
#let named(value) = if value.clusters().len() < 80 { box(given(value)) } else { given(value) }

#let title-of(id) = {
  let title = case.assets.at(id).title
  if title in (none, "") { id } else if title in case.shared_titles [“#given(title)” (#code(id))] else [“#given(title)”]
}

// Two versions of a work may have one title, even if the leak matched only one of them.
#let version-of(id) = {
  let asset = case.assets.at(id)
  if asset.title not in (none, "") [“#given(asset.title)”, ]
  [asset #code(id), registered #box[#asset.registered_at UTC]]
}

#let locators(first) = {
  first.listed.map(locator => [“#given(locator)”]).join([, ])
  if first.left_out > 0 [ and #number(first.left_out) more]
}

// The number by which an accused is found in the charts.
#let badge(place) = box(baseline: 2.5pt, circle(radius: 6pt, fill: dye, inset: 0pt, align(
  center + horizon, text(size: 7pt, weight: "bold", fill: white, str(place + 1)),
)))

#let listing(columns, heads, rows) = table(
  columns: columns,
  table.header(..heads.map(head => text(fill: quiet, weight: "semibold", head))),
  ..rows.flatten(),
)

#let facts(..rows) = table(
  columns: (42mm, 1fr),
  ..rows.pos().filter(row => row != none).map(((name, value)) => (text(fill: quiet, name), value)).flatten(),
)

#let picture(label, file) = if file != none {
  stack(spacing: 5pt, note(label), layout(room => {
    let shape = measure(image(file))
    let width = calc.min(room.width, 48mm * (shape.width / shape.height))
    image(file, width: width, alt: label)
  }))
}

// A histogram of the other recipients' scores, on an axis that reaches the accused's.
#let chart(others, marks) = layout(room => {
  let (edges, height, margin) = (case.score_edges, 24mm, 8pt)
  let (low, high) = (edges.first(), 1.06 * calc.max(edges.last(), ..marks.map(mark => mark.score)))
  let across(score) = margin + (room.width - 2 * margin) * (calc.max(score, low) - low) / (high - low)
  let at(score, rise, body) = place(top + left, dx: across(score) - 20pt, dy: height - rise, box(
    width: 40pt, align(center, body),
  ))
  box(width: room.width, height: height + 26pt, {
    let most = calc.max(1, ..others)
    for (bin, people) in others.enumerate().filter(((_, people)) => people > 0) {
      let (start, stop) = (across(edges.at(bin)), across(edges.at(bin + 1)))
      let rise = calc.max(1.5pt, 0.9 * height * people / most)
      place(dx: start, dy: height - rise, rect(width: 0.88 * (stop - start), height: rise, fill: rgb("#748092")))
    }
    place(dy: height, line(length: room.width, stroke: 0.6pt + quiet))
    let step = (2, 5, 10, 20, 50, 100, 1000).find(step => high / step < 11)
    for tick in range(calc.ceil(low / step) * step, calc.floor(high) + 1, step: step) {
      at(tick, 0pt, line(angle: 90deg, length: 3pt, stroke: 0.6pt + quiet))
      at(tick, -6pt, text(size: 7.5pt, fill: quiet, str(tick)))
    }
    place(bottom + center, text(size: 7.5pt, fill: quiet)[Score])
    // Neighbours stand at different heights, so that close scores stay legible.
    let risen = marks.sorted(key: mark => mark.score).enumerate().map(((rank, mark)) => (
      mark, height - 13pt * calc.rem(rank, 4),
    ))
    for (mark, rise) in risen {
      at(mark.score, rise - 6pt, line(angle: 90deg, length: rise - 6pt, stroke: 1.2pt + dye))
    }
    for (mark, rise) in risen { at(mark.score, rise, badge(mark.place)) }
  })
})
