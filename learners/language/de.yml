# The function words and sentence patterns of German. grammar.py describes the format.
meanings:
  filler: >
    der, die, das, den, dem, des, ein, eine, einen, einem, einer, eines, dieser, diese, dieses, diesen, diesem, alle,
    allen, aller, alles, jeder, jede, jeden, jedes, sämtliche, sämtlichen, ganze, ganzen, beide, beiden,
    irgendwelche, ich, mir, mich, mein, meine, meinen, meinem, meiner, du, dir, dich, er, ihn, ihm, sie, ihr, ihre,
    ihren, ihnen, es, s, wir, uns, unser, unsere, unseren, unserer, unserem, unseres, sich, man, was, welche,
    welcher, welches, welchen, welchem, deren, dessen, denen, jemand, wer ist, wer sind, wer war, wer waren, in, im,
    ins, an, am, bei, beim, mit, für, fuer, zum, zur, über, hinzu, während, innerhalb, und, so, also, dann, als,
    auch, dass, sein, bin, bist, ist, sind, war, waren, haben, habe, hab, hast, hat, habt, hatte, hatten, werden,
    wird, wurde, wurden, worden, würdest, kannst, könnt, könntest, sollen, soll, sollte, müssen, muss, wollen, will,
    möchte, möchten, ich brauche, ich benötige, gibt, gibts, gab, da, hier, wie, wie hoch, wie gross,
    schon, bereits, bisher, wieder, genau, eigentlich, denn, doch, mal, einmal, kurz, schnell, bitte, gern,
    gerne, danke, vielen dank, danke schön, hallo, hi, guten morgen, guten tag, guten abend, ok, herr, herrn, frau,
    firma, dr, nummer, nr, id, namens, können sie, könnten sie, würden sie, hätte gern, hätte gerne, würde gern,
    würde gerne, so nett, so freundlich, so lieb, sei, seien, wären sie, wärst du, entschuldigung, im voraus, sofort,
    gleich, eben, ja, so weit, bislang, servus, moin
  now: jetzt, nun, ab sofort, ab jetzt, aktuell, derzeit, momentan, gerade, zurzeit, noch, im moment, zur zeit
  how_much: wie viel, wieviel
  show: >
    zeigen, zeig, zeige, anzeigen, liste, listen, auflisten, geben, gib, ausgeben, sagen, sag, sage, nennen, nenn,
    nenne, finden, finde, suchen, such, suche, heraussuchen, sehen, ansehen, aussehen, schauen, schau, nachschauen,
    nachsehen, prüfen, prüfe, wissen, wüsste, aufrufen, holen, übersicht, überblick, name, namen, heissen, lauten,
    betragen, eintrag, daten, info, infos, information, detail, details, existieren, vorhanden, datenbank, system,
    ob, kann, können, könnte, könnten, würde, würden, hätte, hätten, etwas, vielleicht, interessieren, verraten,
    mitteilen, ermitteln, abrufen, auflistung, aufstellung, erfahren, gib mir, gib uns
  do: machen, mach, mache, gehen, kommen, gehören, liegen, vorliegen, stehen, laufen, befinden, sitzen, aufgeben,
    tätigen, führen, anbieten, stammen
  details: detail, details, info, infos, information, einzelheit

  not: >
    nicht, kein, keine, keinen, keinem, keiner, keines, nie, niemals, nichts, niemand, ohne, ausser, ausgenommen,
    weder, nicht mehr, ausserhalb, abgesehen
  not stock: ausverkauft
  stock: bestand, lager, lagerbestand, vorrätig
  price: preis, kosten, kostet, wie teuer, wie viel, wieviel
  or: oder, entweder
  between: zwischen
  each: pro, je, jeweils
  average: durchschnitt, durchschnittlich, schnitt, mittelwert
  total: insgesamt, gesamt, summe, zusammen
  count: wie viele, wieviele, anzahl, zahl, zählen, zähle, wie viel, wieviel
  number: nummer
  who: wer, wen, wem
  when: wann
  where: wo, woher, wohin
  why: warum, wieso, weshalb

  more: mehr, über, ueber, oberhalb, hoch, höher, gross, grösser, übersteigen, überschreiten, >
  less: weniger, wenig, unter, unterhalb, niedrig, gering, klein, unterschreiten, <
  at_least: mindestens, wenigstens, ab, oder mehr, nicht weniger als, > =, ≥
  at_most: höchstens, maximal, bis, bis zu, oder weniger, nicht mehr als, < =, ≤
  roughly: etwa, ungefähr, circa, ca, rund
  more price: teuer, teurer, teure, teuren
  less price: billig, günstig, preiswert
  superlative: meist, meiste, meisten
  more superlative: >
    beste, besten, bester, bestes, top, höchste, höchsten, höchster, grösste, grössten, grösster
  less superlative: >
    wenigste, wenigsten, schlechteste, schlechtesten, schlechtester, niedrigste, niedrigsten, geringste, geringsten,
    kleinste, kleinsten
  more price superlative: teuerste, teuersten, teuerster, teuerstes

  before: vor, früher
  after: nach, später
  since: seit, ab
  until: bis, bis zu, bis zum, spätestens
  recent: letzte, letzten, letzter, letztes, neueste, neuesten, neuester, jüngste, jüngsten, zuletzt, kürzlich
  early: erste, ersten, erster, erstes, älteste, ältesten, früheste, frühesten
  next: nächste, nächsten, nächster, nächstes, demnächst

  to: auf, zu, nach
  by: um
  from: von, vom, aus
  origin: von, vom, aus
  destination: nach
  money: euro, eur, dollar, yen, €, $, £, ¥
  piece: stück, stk, einheit
  percent: "%, prozent"

  add: anlegen, hinzufügen, erstellen, erstelle
  change: ändern, ändere, setzen, setze, setz, aktualisieren, aktualisiere, anpassen, markieren
  delete: löschen, lösche, lösch, entfernen, entferne
  cancel: stornieren, storniere
  raise: erhöhen, erhöhe, anheben
  lower: senken, senke, reduzieren, reduziere, verringern, verringere

articles: der, die, das, den, dem, des, ein, eine, einen, einem, einer, unsere, unseren
negative_prefixes: un
superlative: (?<=...)ste[nmrs]?
particles: an, auf, aus, ab, ein, zu, vor, nach, hinzu, zurück, heraus, um, fest, frei, teil
participle: \w+t(e[nmrs]?)?\b
question:
  - ^((bitte|und|aber|also|hallo|ok) )*(ist|sind|war|waren|hat|habe|haben|hast|habt|hatten?|wird|werden|wurden?)\b
  - ^((bitte|und|aber|also|hallo|ok) )*(kann|können|könnte|soll|sollen|sollten?|muss|müssen|darf|dürfen|will)\b
  - ^(?!bitte)\w{3,}(t|ierte) (der|die|das|er|sie|es|jemand|_(?!.*\w\w(en|ern|eln)( bitte)?$))( |$)
  - \b(wer|wen|wem|wessen|was|welche[nmrs]?|wann|wo|warum|wieso|weshalb|wie|wieviele?|ob)\b
request: \b((kannst|könntest|würdest) du|(können|könnten|würden) sie|(könnt|könntet|würdet) ihr)\b
no_number: eine?[nmrs]?(?! (stück|euro|prozent))

classes:
  opener: >
    [Bb]itte, [Hh]allo, [Hh]i, [Oo]k, und, also, dann, jetzt, nun, [Jj]a, [Dd]anke, [Ee]ntschuldigung, guten \w+,
    ab sofort, [Ss]ervus, [Mm]oin
  asking: >
    (kannst|könntest|würdest) du, ([Kk]önnen|könnten|[Ww]ürden) sie, (könnt|könntet|würdet) ihr, lass uns,
    (ich|wir) (möchten?|will|wollen|muss|müssen|(würden?|hätten?) gerne?), (sei|seien sie) so
  modal: >
    [Ww]ürden?, hätten?, wären?, könnten?, kann, [Kk]önnen, sollten?, [Ss]oll, [Ss]ollen, [Mm]uss, müssen, wollten?,
    werde, wird, [Ww]erden, wenn, falls
  past: war, waren, wurden?, worden, hat, [Hh]aben?, hab, hast, hatten?
  present: ist, sind, bin
  subject: '[Ii]ch, [Ww]ir, [Ee]r, man, jemand'
  determiner: d(er|ie|as|en|em|es), eine?[nmrs]?, unsere?[nmrs]?, diese[nmrs]?, alle
  preposition: von, vom, für, in, im, an, am, bei, mit, auf, zu, zum, zur, nach, aus, um, ab, sie, es, neue[nmrs]?
moods:
  - request: ^((<opener>|,) )*<asking>(?!.*(<past>|<present>|<modal>))
  - request: ^(?!.*(<subject>|<past>)).*\b[Ss]oll(en)?\b.* \w+n$
  - supposition: <modal>
  - wish: \b([Ww]ill|[Ww]ollen|möchten?)\b
  - report: <past>|<present>.* \w*ge\w+en[*]?$
  - statement: <present>|<subject>|^sie\b
  - request: ^((<opener>|,) )*+\w+n[*]? sie\b
  - request: (^|, )((<opener>|,) )*+(?!<determiner>|<preposition>|\w*ge\w+en\b|\w+(t|en)\b|\w+te[*])[a-zäöü]+[*]? .
  - report: \b(\w*ge\w+(t|en)|\w+iert|(be|ver|er|ent)\w+(t|en))[*]$
  - request: \b\w+(en|ern|eln)( (,|<opener>|vielen [Dd]ank))*$
roles:
  - object: \bwer[*]? (?P<word>)[^_]*_
  - object: \bwer[*]? <past> _ (?P<word>)
  - object: \bvon wem[*]? (<past>|wird[*]?) _ (?P<word>)
  - subject: \bwe[nm][*]? <past> _ (?P<word>)
  - subject: \bvon _ (?P<word>)[a-zäöü]+[*]$
  - subject: \bwe[nm][*]? (?P<word>)\S+ _
  - owner: (?P<word>\b\w+)[*]? (von|vom|des|der)[*]? (\w+ )?_
  - instance: \bwessen[*]? (?P<word>)\S+ (ist|war)[*]? _
  - instance: _ ((ist|als|zum|zur)[*]? (<determiner> )?|d(er|ie)[*]? (?=\S+ von))(?P<word>)
  - instance: \bwem[*]? ist[*]? _ (?P<word>)
cases:
  - of from: \bvo[nm][*]? (<determiner> )?([A-Z]\w+[*]? )?@
  - of: \b(für|des)[*]? (<determiner> )?([A-Z]\w+[*]? )?@
  - until: \bbis (zu[mr]?[*]? )?([A-Z]\w+[*]? )?@
  - to: \b(auf|zu[mr]?|nach|an|ins?)[*]? (<determiner> )?([A-Z]\w+[*]? )?@
  - with: \b(mit|durch|gegen) (<determiner> )?([A-Z]\w+[*]? )?@
  - from: \baus (<determiner> )?([A-Z]\w+[*]? )?@

time:
  words:
    offset: {-2: vorgestern, -1: "gestern|gestrige[nmrs]?", 0: "heute|heutige[nmrs]?", 1: "morgen|morgige[nmrs]?",
             2: übermorgen}
    shift: {-2: "vorletzte[nmrs]?", -1: "(letzte|vorige|vergangene)[nmrs]?", 0: "(diese|aktuelle|laufende)[nmrs]?",
            1: "(nächste|naechste|kommende)[nmrs]?", 2: "übernächste[nmrs]?"}
    back: {-1: "(letzte|vergangene)n?", 1: "(nächste|naechste|kommende)n?"}
    unit: {week: woche, month: monat(e?s)?, quarter: quartals?, year: jahr(es)?}
    units: {day: tag(en?)?, week: wochen?, month: monat(en?)?, quarter: quartal(en?)?, year: jahr(en?)?}
    weekday: {0: montag, 1: dienstag, 2: mittwoch, 3: donnerstag, 4: freitag, 5: samstag|sonnabend, 6: sonntag}
    quarter: {1: 'q1|(1\.|erste[ns]?) quartal', 2: 'q2|(2\.|zweite[ns]?) quartal',
              3: 'q3|(3\.|dritte[ns]?) quartal', 4: 'q4|(4\.|vierte[ns]?) quartal'}
  count: "[0-9]{1,4}|[a-zäöüß]+"
  one: eine?[mrn]?
  day: (de[mn] )?{day}\.?
  patterns:
    - "{offset}"
    - "{shift} {unit}"
    - "(?P<ago>vor){unit}"
    - "((?P<first>anfang)|(?P<last>ende)) de[rs] {unit}"
    - "{unit}n?((?P<first>anfang)|(?P<last>ende))"
    - "{back} {count} {units}"
    - "(?P<ago>vor) {count} {units}"
    - "in {count} {units}"
    - "({shift} )?{weekday}"
    - "{weekday} {shift} {unit}"
    - "{shift} {unit} (am )?{weekday}"
    - '({day}\. ?)?{month} (des )?{shift} {unit}'
    - '{month}\.? {year}'
    - '{day}\. ?{month}(\.? {year})?'
    - "{year}-(?P<month>[01][0-9])"
    - "(?P<month>[01]?[0-9])[/.]{year}"
    - "({shift} )?{full_month}"
    - "{quarter}([ /]({year}|{shift} {unit}))?"
    - "((?<=in )|(?<=seit )|jahre?s? ){year}"
  not_time: guten morgen
  first: anfang (de[rs] )?
  last: ende (de[rs] )?
  ranges:
    - [zwischen( dem)?, und( dem)?, ""]
    - ["vo[mn]", "bis( zum| einschließlich)?|[–-]", ""]
    - ["", "bis( zum| einschließlich)?|[–-]", ""]
