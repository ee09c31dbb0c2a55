// The report's words. `case.json` is a `Case`, with what `contents.py` and `document.py` add to it.

#import "layout.typ": *
#show: styled

#text(size: 22pt, weight: "semibold")[Trace report]
#v(-1.1em)
#note[Leak submitted #case.traced_at UTC #h(0.6em) · #h(0.6em) Report made #case.exported_at UTC]

#let is-attributed = result.accused != ()
#let erased = case.histories.filter(history => history.is_erased).map(history => history.recipient)
#let headline(body) = text(size: 13pt, weight: "semibold", body)

#let grounds(accused, parts) = {
  let alone = result.assets.filter(found => found.accused.any(each => each.recipient == accused.recipient))
  if accused.pooled_copy_ids != () [
    At least one of their #accused.pooled_copy_ids.len() copies of the assets in the leak was used. No single asset gave
    enough evidence, so the trace does not show which.
  ] else [
    It is a copy of #version-of(accused.asset_id).
    #if alone.len() > 1 [
      Their copies of #number(alone.len()) assets match in all: see @examined.
    ]
  ]
  if accused.together [
    No part names them by itself. These parts do together, though not each need be from their copy:
    #locators(parts).
  ] else if accused.parts.len() == 1 [
    It was found in #locators(parts).
  ] else [
    Each of these parts names them by itself: #locators(parts).
  ]
  if accused.recipient in erased [ This recipient's name has been erased from the service, which knows only this id.]
}

#let edge = 3pt + if is-attributed { dye } else { quiet }
#block(width: 100%, fill: tint, inset: 13pt, above: 1.5em, stroke: (left: edge))[
  #if is-attributed [
    #let is-one = result.accused.len() == 1
    The leak was made, wholly or in part, from
    #if not is-one [the copies] else if result.accused.first().pooled_copy_ids != () [a copy] else [the copy] issued to
    #for (place, accused) in result.accused.enumerate() {
      block(above: 1.4em, below: 1.4em, grid(
        columns: if is-one { 1fr } else { (18pt, 1fr) },
        ..if not is-one { (badge(place),) },
        [
          #block(below: 0.9em, sticky: true, headline(given(accused.recipient)))
          #grounds(accused, case.grounds.at(place))

          The chance of so close a match by coincidence is at most *#odds(accused)* (#accused.figure).
        ],
      ))
    }
    This says whose copy was used. It does not say who leaked it.
    #if case.others_left_out in (none, 0) [Other recipients are neither accused nor cleared.]
  ] else if result.verdict == "inconclusive" [
    #headline[Inconclusive: nobody is named]

    The leak holds material that is registered with the service, but the evidence is too weak to say whose copy it was
    made from. This neither accuses nor clears anyone.
  ] else if result.verdict == "unmarked" [
    #headline[Unmarked: nobody is named]

    The leak holds material that is registered with the service, but it shows no mark where one would surely have
    survived. It came from another source than the copies that were issued, or its mark was removed.
  ] else [
    #headline[Not recognised: nobody is named]

    No part of #if case.named_asset_id == none [any asset that is registered with the service] else {
      title-of(case.named_asset_id)
    } was found in the leak. It is something else, or too short or too altered to be recognised.
  ]
  #if case.notes.listed != () [Some of the leak could not be examined: see @examined.]
]

#if case.others_left_out != none {
  note[
    This report is about one recipient alone.
    #if case.others_left_out > 0 [The trace also names #count(case.others_left_out, [other, who is], [others, who are]) left out.]
    The leak's own files and their names could give other people away, so they go by numbers and hashes here.
  ]
}

= How a leak is traced

A distributor registers an original (the _master_ of an _asset_), and each recipient is issued a copy of their own.
Every copy carries a different _mark_: a pattern of many small differences, drawn at random for that recipient and
recorded when the copy is issued. To trace a leak, the service reads what remains of the pattern in it, and compares
that with every recipient's. It names someone only if the match is too close to be a coincidence.

#if is-attributed { include "accusation.typ" }

#if result.advice != () [
  = #if is-attributed [What this leaves open] else [What could help]

  #if result.verdict == "inconclusive" [
    Nobody's match met the limit that was set for this trace, which is a chance of at most #odds(result) of naming anyone
    wrongly.
  ]

  #list(..result.advice)
]

#include "examined.typ"

#together(above: 2.5em)[
  = What this method cannot show <limits>

  - *Who leaked.* A copy can be stolen, forwarded, or fetched by someone else who has the recipient's link or one of the
    distributor's API keys. Nor does a mark show when, how or why a copy got out.
  - *That anyone is cleared.* If several copies were mixed, those that gave little to the leak often go unnamed.
  - *That the operator is honest.* Whoever runs the service, or holds its data and its secret, can make any recipient's
    copy. The reading of the leak, the number of recipients and the times in the log also rest on their word.
  - *More than one trace's risk.* Each trace has its own small chance of naming someone wrongly, and over many traces
    these add up. The bound does not hold for a leak that was edited again and again with an eye on earlier traces'
    results. That is why an asset's traces are counted.
]

#together(above: 2.5em)[
  = How to check this report

  This PDF is not signed. The evidence ZIP of this trace is, and it holds a report like this one with the figures behind
  it. Anyone can check that ZIP, and recompute any bound, with no access to the service:

  #code("dyetrace verify EVIDENCE.zip --public-key KEY.pem")

  #facts(
    ([Trace], code(case.trace_id)),
    ([Signing key's fingerprint], code(case.signer_fingerprint)),
    ([Log head, entry #number(case.head.sequence)], code(case.head.hash)),
    ([Report made by], [dyetrace #case.dyetrace_version]),
    if result.tests != none {
      ([Tests that share the limit], [#number(result.tests.alone + result.tests.joint) for each recipient])
    },
    ([Settings of the trace], [Decoder #code(result.decoder), limit #result.figure]),
  )
]
