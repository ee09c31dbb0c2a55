// The section on what each accused was sent, what they confirmed, and how their copies went out.

#import "layout.typ": *

= How the #if case.histories.len() == 1 [copy was] else [copies were] delivered <delivery>

#block(sticky: true)[
  This is from the service's log. A _link_ is a personal address for playing and downloading, which works for anyone who has it. An
  _API key_ belongs to the distributor's own staff or systems. The log records what the service began to send, and not
  who received it.
]

#let times(value) = if value == 1 [once] else [#number(value) times]
#let origin(row) = if row.address == none and row.browser == none { note[Not kept] } else [
  #if row.address != none { code(row.address) } \ #note(given(row.browser))
]

#let mails-and-notices(person) = {
  let mail(row) = (
    row.at,
    [
      #if row.kind == "reminder" [Reminder] else [Mail] #(
        sent: [taken by the mail server], failed: [*not delivered*], unknown: [*perhaps sent*],
      ).at(row.status)#if row.address != none [, for #given(row.address) \ #note[“#given(row.subject)”]]
    ],
    code(row.link_id),
  )
  let confirmation(row) = (
    row.at,
    [*Notice #if person.notices.listed.len() > 1 { row.notice_number } confirmed* \ #origin(row)],
    code(row.link_id),
  )
  if person.events.listed != () {
    together[
      == Mails and notices for #named(person.recipient)
      #listing((auto, 1fr, auto), ([Time (UTC)], [Event], [Link]), person.events.listed.map(row => (
        if row.kind == "confirm" { confirmation(row) } else { mail(row) }
      )))
      #if person.events.left_out > 0 { note[#count(person.events.left_out, [later event is], [later events are]) in #code("delivery.json").] }
    ]
  }
  for (place, (sha256, wording)) in person.notices.listed.enumerate() {
    together[
      == #if person.notices.listed.len() > 1 [Notice #(place + 1)] else [The notice], as it was confirmed
      #block(width: 100%, fill: tint, inset: 10pt, wording.map(given).join(linebreak()))
      #note[SHA-256 in the log: #code(sha256)]
    ]
  }
}

#let origins(person) = if person.origins.listed != () {
  together[
    == Where the link of #named(person.recipient) was used
    #listing(
      (1fr, auto, auto, auto),
      ([Network address and browser], [Played or shown], [Downloads], [First and last (UTC)]),
      person.origins.listed.map(row => (origin(row), number(row.plays), number(row.downloads), [#row.first \ #row.last])),
    )
    #note[
      #if person.origins.left_out > 0 [#count(person.origins.left_out, [more is], [more are]) in #code("delivery.json").]
      An address may be shared by many people, and a browser can call itself anything. Neither is in the log.
    ]
  ]
}

#let delivery(history) = {
  let by(id) = if id in history.key_names [
    API key “#given(history.key_names.at(id))” \ #code(id)
  ] else [#if id.starts-with("lnk_") [Link] else [API key] #code(id)]
  let row(event) = (
    event.at,
    {
      if event.kind == "played" [Played] else if event.kind == "shown" [Shown on the link's page] else if (
        event.kind == "issued"
      ) [Issued] else if event.sent == event.size [Fetched whole] else [
        *Fetched in part:* #number(event.sent) of #number(event.size) bytes
      ]
      if event.is_after_trace { note[ (after the trace)] }
    },
    by(event.by),
    number(event.sequence),
  )
  let skipped = history.fetches + history.plays - history.first.len() - history.last.len()
  let is-bare = result.assets.any(found => found.asset_id == history.asset_id and found.medium == "code")
  [== The copy of #title-of(history.asset_id) issued to #named(history.recipient)]
  block(sticky: true)[
    Copy #code(history.copy_id) was
    #if history.plays > 0 [played or shown #times(history.plays), and]
    #if history.fetches == 0 [never fetched#if history.plays > 0 [ as a file].] else [
      fetched #times(history.fetches)#if history.partial_fetches > 0 [
        (#number(history.partial_fetches) in part, as when a download is resumed)].
    ]
    #if history.plays > 0 [What is played or shown is their marked copy too, and can be captured.]
    #if is-bare [
      A bare code is handed to the distributor when it is issued, and the log does not show where it went from there.
    ] else if history.fetches_before_trace == 0 [
      *The log shows no fetch before the trace, so it does not explain how this copy got out.*
    ]
  ]
  listing((auto, 1fr, 68mm, auto), ([Time (UTC)], [Event], [By], [Entry]), (
    row(history.issue),
    history.first.map(row),
    if skipped > 0 {
      table.cell(colspan: 4, note[#count(skipped, [fetch is], [fetches are]) not listed here.])
    } else { () },
    history.last.map(row),
  ))
  if skipped > 0 {
    let rest = history.fetcher_count - history.fetchers.len()
    listing((1fr, auto), ([All fetches, by link or key], [Fetches]), (
      history.fetchers.map(((id, fetches)) => (by(id), number(fetches))),
      if rest > 0 {
        (count(rest, [other], [others]), number(history.fetches + history.plays - history.fetchers.map(array.last).sum()))
      } else { () },
    ))
  }
}
#for person in case.people {
  mails-and-notices(person)
  for history in case.histories.filter(history => history.accused == person.recipient) { together(delivery(history)) }
  origins(person)
}
#if case.copies_without_history > 0 {
  note[
    The history of #count(case.copies_without_history, [further copy], [further copies]) is not listed. The evidence ZIP
    holds the log's entries on every copy that a bound rests on.
  ]
}
