"""The function words of English and German by part of speech, and the verbs that requests begin with.

They give a word its category, and a sentence its language. Stored deep forms depend on these lists, so they must not
change. What such words mean is in `en.yml` and `de.yml`.
"""

_CLASSES = {
    "en": {
        "determiner": "a an the this that these those some any all each every no another both much many more most",
        "pronoun": "i me my mine you your he him his she her it its we us our they them their what which who whom "
        "whose something anything everything someone anyone",
        "preposition": "of to in on at for from with without by about into over under between before after until "
        "since during through near than per off up down out above below",
        "conjunction": "and or but if because as so while whether",
        "auxiliary": "be am is are was were been being have has had do does did can could will would shall should "
        "may might must",
        "adverb": "how when where why not please there here now also too very again today tomorrow tonight yesterday",
        "verb": "show list give tell find get set add create make change update delete remove cancel open close start "
        "turn play send check call read",
    },
    "de": {
        "determiner": "der die das den dem des ein eine einen einem einer eines kein keine keinen dieser diese dieses "
        "diesen diesem alle allen aller jeder jede jeden jedes viel viele mehr",
        "pronoun": "ich mir mich mein meine meinen meinem meiner meines du dir dich dein deine er ihn ihm sie ihr "
        "ihre es wir uns unser unsere unseren unserer sich man was wer wen wem welche welcher welches welchen welchem "
        "etwas nichts alles",
        "preposition": "von vom zu zum zur in im ins an am auf aus bei beim mit ohne für über unter nach vor bis seit "
        "um durch gegen zwischen ab",
        "conjunction": "und oder aber wenn weil dass ob als so also",
        "auxiliary": "sein bin bist ist sind war waren habe hast hat haben hatte wird werden wurde wurden kann kannst "
        "können soll sollte sollen muss müssen will möchte würde",
        "adverb": "wie wieviel wieviele wann wo warum nicht bitte da hier jetzt auch noch schon sehr mal wieder "
        "gerade heute morgen gestern",
        "verb": "zeig zeige liste gib sag sage finde such suche setze stell stelle füge erstelle mach mache ändere "
        "lösche entferne öffne starte schalte spiel spiele schick schicke sende prüfe ruf rufe lies",
    },
}

CATEGORIES = {
    language: {word: category for category, words in classes.items() for word in words.split()}
    for language, classes in _CLASSES.items()
}
"""For each language, the part of speech of each of these words. The words are case-folded."""
