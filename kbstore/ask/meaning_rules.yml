# What follows from the meanings in a sentence or in a command's examples. The meanings are those of
# learners/language/en.yml. meaning_rules.py describes a rule, and lists the traits that a command can have.

# What a number can be measured in.
units: [money, piece, percent]
# The units that a sentence may leave out, although the examples have them.
optional_units: [money, piece]
# The units that make a number a quantity, so that it cannot be an id.
counting_units: [piece]

# Meanings that a sentence may have although no example of the command has them.
# Here `if_said` and `unless_said` are about the examples.
allowed:
  - {meanings: [do, now]}
  - {meanings: [show, how_much], if_command: reads}
  - {meanings: [change], if_command: updates}
  - {meanings: [more], if_said: [superlative], unless_said: [less]}
  - {meanings: [or], if_command: has a list slot}
  - {meanings: [to_be_done], if_command: has a time slot}
  - {meanings: [since], if_command: reads a period}
  # Counts and totals
  - {meanings: [count, total, piece], if_said: [count]}
  - {meanings: [count, total, piece], if_command: counts}
  - {meanings: [total], if_command: sums}
  # Stock, prices and units
  - {meanings: [count, piece], if_said: [stock], if_command: has an entity slot}
  - {meanings: [price], if_said: [price, money]}
  - {meanings: [money], if_said: [price, money], unless_said: [percent]}
  - {meanings: [money, piece], if_command: has a number slot, unless_said: [price, money, piece, percent]}
  - {meanings: [piece], if_command: has an integer slot, unless_said: [percent]}

# Meanings that a sentence has without a word for them, when it is compared with the examples.
# Here `if_said` and `unless_said` are about the sentence.
implied:
  - {meanings: [more], if_said: [superlative], unless_said: [less]}
  - {meanings: [change], if_said: [do], if_command: updates}
  - {meanings: [how_much], if_said: [total]}
  - {meanings: [stock], if_said: [count], if_command: allows count}
  - {meanings: [price], if_said: [money]}
