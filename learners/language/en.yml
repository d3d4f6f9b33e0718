# The function words and sentence patterns of English. grammar.py describes the format.
meanings:
  filler: >
    a, an, the, this, that, these, those, all, every, both, one, ones, whole, entire, complete list, i, me, my, mine,
    you, your, he, him, his, she, her, it, its, we, us, our, ours, they, them, their, what, which, whatever, whose,
    something, anything, everything, someone, anyone, anybody, everyone, everybody, who is, who are, who s, who was,
    who were, of, in, on, at, for, with, into, as, during, regarding, within, and, so, then, than, also, too, just,
    be, am, is, are, was, were, been, being, have, has, had, do, does, did, should, must, ought, have to, has to,
    need to, needs to, s, d, ll, re, ve, m, whats, there, here, how, already, again, so far, ever,
    exactly, actually, really, please, pls, plz, kindly, thanks, thank you, many thanks, thx, cheers, hi, hello, hey,
    good morning, good afternoon, good evening, ok, okay, sorry, excuse me, quick, quickly, quick question, go ahead,
    let, lets, i want, we want, want to, would like, d like, i need, would you mind, help me, for me, if possible,
    if you can, you can, mr, mrs, ms, miss, dr, number, nr, id, named, called, full list, can you, could you, would you,
    will you, i would, we would, i would like, we would like,
    be so kind, be so kind as to, be able to, do you mind, do me a favour,
    do me a favor, when you get a chance, thanks a lot, thank you very much, in advance, dear assistant, right away,
    asap, immediately, um, well, oh, yes
  now: now, from now on, right now, currently, current, at the moment, at present, still, yet
  how_much: how much
  show: >
    what about, how about, tell me about, tell us about, know about, information about, details about, info about,
    show, list, display, give, tell, find, get, got, fetch, see, view, look, look up, look at, look for, search,
    check, print, pull up, bring up, know, let me know, wonder, find out, report, overview, summary, name, item,
    entry, data, info, information, detail, details, figure, exist, existing, database, system, on file, level,
    whether, some, any, can, could, will, would, shall, may i, thing, stuff, retrieve, pull, send me, remind me,
    give me, give us,
    curious, interested, interested in, looking for, happen to, out there, provide me, records, any idea
  do: make, put, place, go, going, come, belong, locate, base, stand, run, carry, offer
  details: detail, details, info, information, information about, details about, info about
  to_be_done: to be, have to be, has to be, need to be, needs to be, must be, should be, will be, can be
  about: about
  consist: made of, made from, made with, consist

  not: >
    not, no, never, none, nothing, nobody, no one, neither, nor, non, without, cannot, except, excluding, exclude,
    other than, apart from, besides, lack, out of, no longer, yet to,
    don t, doesn t, didn t, isn t, aren t, wasn t, weren t,
    hasn t, haven t, hadn t, can t, couldn t, won t, wouldn t, shouldn t, mustn t, dont, doesnt, didnt, isnt, arent,
    wasnt, werent, hasnt, havent, cant, wont
  not stock: out of stock
  stock: out of stock, stock, inventory, on hand
  price: price, cost, priced, how much
  or: or, either
  between: between
  each: each, per
  average: average, mean, avg, on average
  total: total, in total, sum, overall, altogether
  count: how many, count, number of, how much
  number: number of, number
  who: who, whom

  add: add, create, insert
  change: change, set, update, modify, edit, adjust, mark
  delete: delete, remove, erase
  cancel: cancel
  raise: raise, increase
  lower: lower, reduce, decrease

  more: more, over, above, greater, high, large, big, exceed, beyond, >
  less: less, fewer, under, below, beneath, low, lower, lower than, small, little, few, <
  at_least: at least, or more, and more, and up, and above, or above, or over, no less than, not less than, > =, ≥
  at_most: at most, up to, or less, or fewer, or under, or below, and under, no more than, not more than, < =, ≤
  roughly: about, around, roughly, approximately
  more price: expensive, dear, pricey, pricier, costly
  less price: cheap, inexpensive, less expensive
  superlative: most
  more superlative: best, top, highest, largest, biggest, greatest, maximum, max, leading
  less superlative: least, worst, bottom, lowest, smallest, fewest
  more price superlative: dearest, priciest, costliest
  less price superlative: cheapest, least expensive, best price

  before: before, earlier, prior to, ahead of
  after: after, later
  since: since, starting, onwards, onward, as of, on or after
  until: until, till, by, up to, up until, no later than, on or before
  recent: recent, recently, lately, latest, newest, last, most recent
  early: first, earliest, oldest
  next: next, upcoming

  to: to, onto, up to, down to, until
  by: by
  from: from, out of
  origin: from, out of
  destination: to
  money: euro, eur, dollar, usd, buck, yen, jpy, €, $, £, ¥
  piece: piece, unit, pcs
  percent: "%, percent, per cent"

articles: a, an, the, our, my
abbreviations: no
auxiliaries: do, does, did, has, doesn, didn, hasn, haven
particles: up, down, in, out, on, off, back, over
negative_prefixes: un
superlative: (?<=..)est
participle: \w+ed\b
question:
  - '^((please|so|and|but|hi|hello|hey|ok|okay|sorry) )*(is|are|was|were|am|do(?! not)|does|did|has|have|had)(n t|nt)?\b'
  - '^((please|so|and|but|hi|hello|hey|ok|okay|sorry) )*(can|could|shall|should|will|would|may|might|must)(n t|nt)?\b'
  - \b(who|whom|whose|what|whats|which|when|where|why|how|whether)\b
  - \b(is|are|was|were|has|have|did|do|can|should|shall) (it|that|they|we|i|you)\b
request: \b(can|could|would|will) you\b(?! have\b)
noun: >-
  ^(an?|the|with|without|on|in|by|per|no) (view|check|search|print|display|offer|place|run|stand|base|make|level)|
  (view|check|print|display|offer|report|base|stand)s
no_number: (which|the|this|that|any|no|each|every|\w+est|expensive|new) one|one of|oh?|\w+s

classes:
  opener: >
    please, pls, plz, kindly, hi, hello, hey, ok, okay, so, and, then, now, just, also, well, oh, yes, sorry, thanks,
    quickly, immediately, good \w+, excuse me, dear assistant, go ahead, from now on, if possible, if you can,
    when you get a chance, do me a favou?r
  asking: >
    (can|could|would|will) you, you can, (would|do) you mind, let s, lets, let us, help me, be so kind,
    (i|we) (just |really |also )?(want|need|(would|d) like|have to|must)
  modal: would, d, will, ll, might, may, could, can, should, shall, going to, wanted, if(?!\Wpossible|\Wyou\Wcan)
  past: was, were, been, had, did, has, have, ve
  present: is, are, am, re, m, does, being, it s, that s
  subject: i, we, (?<!thank\W)(?<!if\W)you, he, she, they, someone, somebody
  determiner: the, an?, this, that, these, those, our, my, their, his, her, its, all, every
  preposition: of, for, in, on, at, with, from, to, by, as, into
  verb: >
    add, create, insert, change, set, update, modify, edit, adjust, delete, remove, erase, cancel, raise, increase,
    lower, reduce, decrease, make, put, mark, flag, record, move, get
  participle: >
    \w+[^e\W]ed, sent, paid, sold, bought, made, took, taken, gave, given, went, gone, came, got, rose, risen, fell,
    brought, withdrew, withdrawn, lent, kept, wrote, written, done
  noun: (?!(?:of|for|to|from|with|by|in|on|at)\b)[a-z]+
  topic: (for|on|in) (<determiner> )?(<noun> )?[_0]
  filling: <determiner>, new, current
moods:
  - request: ^((<opener>|,) )*<asking>(?!.*(<past>|<present>|<modal>(?<!if you can)))
  - supposition: <modal>(?<!if you can)
  - wish: \bwants?\b
  - report: <past>
  - statement: <present>
  - request: ^(?!.*<subject>)(.*(, |please ))?((<opener>|<topic>) )*(?P<verb><verb>)(?<![*])(?![*]| (of|<participle> (to|by))\b)
  - report: (?<!\bas )(?<!\bto )(?<!\bthe )(?!named|called)<participle>|<subject> (just )?(set|put|cut|let)\b
  - statement: <subject>
  - request: (^|please )((<opener>|<topic>|,) )*+(?!<determiner>|<preposition>|new\b)(?P<verb>[a-z]+) (?!of\b)
  - request: \bplease\b
roles:
  - object: \bwho (?P<word>)[^_]*_
  - subject: \b(do|does|did|has|doesn|didn|hasn|haven)[*]? (t )?_ (?P<word>)
  - subject: (?P<word>)<participle> by _
  - object: _ (?P<word>)<participle> by$
  - owner: (?P<word>\b\w+)[*]? of (<determiner> )?([a-z]+ )?_
  - owner: _ s[*]? (<filling> )?(?P<word>)
  - instance: \bwhose[*]? (?P<word>)\S+ (is|was)[*]? _(?! s\b)
  - instance: _ ((is|was|as)[*]? (<filling> )*|(<filling> )+(?=\S+ of\b))(?P<word>)
  - instance: \bwith (?P<word>)\S+ _
cases:
  - of: '@ s\b|\b(of|for)(?<!out of) (<determiner> )?(<noun> )?@'
  - until: \b(up to|until|till) (<determiner> )?(<noun> )?@
  - to: \b(to|into|onto) (<determiner> )?(<noun> )?@
  - from: \b(from|out of) (<determiner> )?(<noun> )?@
  - with: \b(with|by) (<determiner> )?(<noun> )?@
  - in: \b(in|on|at) (<determiner> )?(<noun> )?@

time:
  words:
    offset: {-2: (the )?day before yesterday, -1: yesterday, 0: today, 1: tomorrow, 2: (the )?day after tomorrow}
    shift: {-1: last|previous|prior, 0: this|current, 1: next|coming}
    back: {-1: last|past|previous, 1: next|coming|within}
    unit: {week: week, month: month, quarter: quarter, year: year}
    units: {day: days?, week: weeks?, month: months?, quarter: quarters?, year: years?}
    weekday: {0: monday, 1: tuesday, 2: wednesday, 3: thursday, 4: friday, 5: saturday, 6: sunday}
    quarter: {1: q1|first quarter|1st quarter, 2: q2|second quarter|2nd quarter, 3: q3|third quarter|3rd quarter,
              4: q4|fourth quarter|4th quarter}
  count: "[0-9]{1,4}|[a-z]+(-[a-z]+)?"
  one: an?
  day: (the )?{day}(st|nd|rd|th)?
  patterns:
    - "{offset}"
    - "{shift} {unit}"
    - "{back} {count} {units}"
    - "(?=past){back} {units}"
    - "{count} {units} (?P<ago>ago)"
    - "in {count} {units}"
    - "((?P<first>start|beginning)|(?P<last>end)) of (the )?{unit}"
    - "(this )?{unit} (?P<to_date>to date)"
    - "({shift} )?{weekday}"
    - "{weekday} (of )?{shift} {unit}"
    - "{shift} {unit} (on )?{weekday}"
    - "{day}(st|nd|rd|th) of {shift} {unit}"
    - "({day}(st|nd|rd|th)? (of )?)?{month},? (of )?{shift} {unit}"
    - "{month}[.,]? (of )?{year}"
    - "{year}-(?P<month>[01][0-9])"
    - "(?P<month>[01]?[0-9])/{year}"
    - "({shift} )?{full_month}"
    - "{quarter}([ /](of )?({year}|{shift} {unit}))?"
    - "((?<=in )|(?<=during )|(?<=since )|(?<=before )|(?<=after )|year ){year}"
  not_time: ^may (i|we)|(i|we|you|it|they) may
  first: (the )?(start|beginning) of (the )?
  last: (the )?end of (the )?
  ranges:
    - [between, and, ""]
    - [from, "to|until|till|through|[–-]", ""]
    - ["", "to|until|till|through|[–-]", ""]
  moves: move|postpone|reschedule|shift|delay|change|set|push|bring
