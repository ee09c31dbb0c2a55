// The sections that only a report with an accused has.

#import "layout.typ": *

= How sure this is

#let first = result.accused.first()
Before the trace began, a limit was set: the chance of naming anyone whose copy had no part in the leak must be at
most #odds(result). That chance is for all the recipients and all parts of the leak together. It is calculated exactly, and it holds however
the leak was cut, mixed or damaged.
#if result.accused.len() == 1 [
  The match that was found has a _bound_ of *#odds(first)*: the chance that any such
  recipient would match this well by coincidence is no more than that.
] else [
  Each person's _bound_, given above, is the most that the chance can be of any such recipient matching as well as they
  do by coincidence.
]
#if result.accused.any(each => each.odds.contains(regex("[⁰¹²³⁴⁵⁶⁷⁸⁹]"))) [
  (A raised number counts zeros: 10²⁰ is a 1 with 20 zeros.)
]

*The bound is not the chance that the person is innocent.* It measures only how well coincidence could explain the
match. It says nothing of the other ways in which their copy could have got out: see @limits.

#if case.exhibits != () [
  = The leak beside the copy

  #block(sticky: true)[
    This shows which part of the asset is in the leak. It cannot show whose copy it was, since that lies in small
    differences which are read by calculation.
  ]
]

#for exhibit in case.exhibits {
  together[
    == “#given(exhibit.locator)”, and the #if exhibit.track > 0 [cover of the ]copy of #title-of(exhibit.asset_id) issued to #named(exhibit.recipient)
    #let sides = (picture("The leak", exhibit.leak_picture), picture("The copy", exhibit.copy_picture))
    #grid(columns: (1fr, 1fr), gutter: 6mm, ..sides.filter(side => side != none))
    #note(given(exhibit.caption))
  ]
}
#if case.exhibits_left_out > 0 {
  note[#count(case.exhibits_left_out, [further comparison is], [further comparisons are]) not shown.]
}

= The scores of all recipients

#block(sticky: true)[
  A score says how closely the leak follows a recipient's own pattern. Those whose copies had no part in it score around
  0, and seldom above 4. The grey bars count the recipients at each score. The scores are an illustration: the finding
  rests on the bound.
]

#for each in case.charts.listed {
  together(sticky: true)[
    == #title-of(each.asset_id): #count(each.others.sum(), [recipient], [recipients]) in grey
    #chart(each.others, each.marks)
  ]
  grid(columns: (auto, 1fr), column-gutter: 6pt, row-gutter: 7pt, align: horizon, ..each.marks.map(mark => (
    badge(mark.place),
    text(size: 8.5pt)[
      #given(result.accused.at(mark.place).recipient) scores #tenths(mark.score)#if mark.is_pooled [
        on all their copies together. Their score on this asset alone is among the grey ones].
    ],
  )).flatten())
  if each.has_several_tests {
    note[
      Each accused is shown with their score in the parts that name them. The grey bars are from the test that named the
      first, so they include those whom only other parts name.
    ]
  }
  if each.others.last() > 0 {
    note[
      The last grey bar stands for #count(each.others.last(), [recipient], [recipients]) with a score of
      #case.score_edges.at(-2) or more, however much more.
    ]
  }
}
#if case.charts.left_out > 0 {
  note[The scores for #count(case.charts.left_out, [further asset], [further assets]) are not drawn.]
}

#include "delivery.typ"
