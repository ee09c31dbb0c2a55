// The section on the leak's parts, on what could not be read, and on the assets that were found.

#import "layout.typ": *

= What was examined <examined>

#block(sticky: true)[
  #let total = case.parts.listed.len() + case.parts.left_out
  The leak was sent as #count(case.file_count, [file], [files]), with #count(total, [part], [parts]) to examine. A _part_
  is one recording, picture or text. Under each name is its SHA-256, which identifies its exact content.
]

#let people(names) = names.map(named).join([; ])

#let matched(part) = if part.asset_ids == () [No asset] else {
  part.main_asset_ids.slice(0, calc.min(3, part.main_asset_ids.len())).map(title-of).join([, ])
  let more = part.asset_ids.len() - calc.min(3, part.main_asset_ids.len())
  if more > 0 { note[ and #count(more, [other], [others])] }
}

#let part-finding(part) = {
  let lines = (
    if part.accused != () [*The copy issued to #people(part.accused.map(each => each.recipient))*],
    if part.jointly != () [Only together with other parts: #people(part.jointly)],
  ).filter(line => line != none)
  if lines != () { lines.join(linebreak()) } else if part.verdict == "attributed" [
    Another recipient's copy
  ] else if part.verdict == "inconclusive" [
    Too weak to name anyone
  ] else if part.verdict == "unmarked" [Unmarked]
}

// A row, and under it a hash that spans the table.
#let hashed(cells, sha256) = (
  cells.map(cell => table.cell(stroke: none, inset: (left: 0pt, right: 8pt, top: 5pt, bottom: 2pt), cell)),
  table.cell(colspan: cells.len(), inset: (left: 0pt, top: 2pt, bottom: 5pt), text(fill: quiet, code(sha256))),
)

#if case.parts.listed != () {
  listing(
    (5fr, 3fr, 5fr, auto),
    ([Part], [Matches], [Finding], [In the ZIP]),
    case.parts.listed.map(part => hashed(
      (given(part.locator), matched(part), part-finding(part), if part.is_enclosed [Yes] else [No]), part.sha256,
    )),
  )
}
#note[
  #if case.parts.left_out > 0 [
    Not listed here: #count(case.parts.left_out, [further part], [further parts]) (#case.parts.tally). The evidence
    ZIP's #code("result.json") lists them all.
  ]
  #if case.others_left_out != none [
    The evidence ZIP for one recipient encloses no part of the leak.
  ] else if not case.parts.listed.all(part => part.is_enclosed) [
    The evidence ZIP encloses a part only if an accusation rests on it and it surely comes from a copy. Any other might
    be, or hold, an unmarked original.
  ]
]

#if case.files.listed != () {
  listing(
    (1fr, auto),
    ([Other files that were sent, such as archives. None is in the ZIP.], [Bytes]),
    case.files.listed.map(file => hashed((given(file.name), number(file.size)), file.sha256)),
  )
  if case.files.left_out > 0 { note[#count(case.files.left_out, [further file is], [further files are]) not listed.] }
}

#if case.notes.listed != () [
  == What was not examined, or not in full <notes>
  #listing((2fr, 3fr), ([Where], [Why]), case.notes.listed.map(each => (given(each.locator), given(each.reason))))
  #if case.notes.left_out > 0 {
    note[#count(case.notes.left_out, [further note is], [further notes are]) in #code("result.json").]
  }
]

#let finding(found) = if found.accused != () [
  Made from the #if found.accused.len() == 1 [copy] else [copies] issued to
  #people(found.accused.map(each => each.recipient))
] else if found.verdict == "attributed" [
  Made from another recipient's copy
] else if found.verdict == "unmarked" [Unmarked] else if found.inherited != () [
  Names nobody
] else [Too little evidence, taken alone, to name anyone]

#let inherited(each) = [
  The leak holds the mark of copy #code(each.copy_id) only as far as the master of
  #each.asset_ids.map(id => if id in case.assets { title-of(id) } else { code(id) }).join([, ]) does, which was made from
  that copy. This accuses nobody.
]

#let described(id, ..findings) = together[
  #let asset = case.assets.at(id)
  == Asset #title-of(id)
  #facts(
    ..findings,
    ([Registered], [#asset.registered_at UTC, as #code(id)]),
    ([Format of its marks], [Version #asset.format_version]),
    if asset.deleted_at != none { ([Deleted], [#asset.deleted_at UTC. Its copies can no longer be made or traced.]) },
    ([Master's SHA-256], code(asset.master_sha256)),
  )
]

#for (id, found_in) in case.described.listed {
  let (found, traces) = (result.assets.find(found => found.asset_id == id), case.assets.at(id).traces)
  described(
    id,
    ([Finding], finding(found)),
    if found.inherited != () { ([Inherited mark], found.inherited.map(inherited).join(parbreak())) },
    ([Found in], locators(found_in)),
    if found.verdict != "unmarked" {
      ([Compared], [#tenths(100 * found.share_of_code_read)% of the pattern, with
        #count(found.recipients_tested, [recipient], [recipients])])
    },
    ([Traces of this asset], [This was number #number(found.trace_number). By now there
      #if traces == 1 [has] else [have] been #number(traces).]),
  )
}
#if result.assets == () and case.named_asset_id != none {
  described(case.named_asset_id, ([Finding], [Not found in the leak]))
}
#if case.described.left_out > 0 {
  note[
    The leak also matches #count(case.described.left_out, [further asset], [further assets]), not described here.
    #if case.described.unmarked > 0 [
      It holds no mark of #number(case.described.unmarked) of them, as happens when assets share material.
    ]
  ]
}
