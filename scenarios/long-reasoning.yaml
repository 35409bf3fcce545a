# Provokes loop and word-salad. A tally over hundreds of similar lines makes the
# reasoning repetitive, which is where a model falls into a cycle. A long story
# then shows the opposite fault: penalties that use up the ordinary words until
# the prose falls apart.
name: long-reasoning
about: Tally 300 similar lines, then write a long story.
fit_max_tokens: 32768

# The expected total follows from these three values.
generate:
  ledger:
    lines: 300
    seed: 7
    line: '{n}. {north|south|east|west} {apples|pears|plums} {10..99}'

turns:
  - user: |
      Each line of this delivery ledger has a line number, a depot, a fruit and a number of crates.

      {{ledger}}
      How many crates of apples and pears together went to the north depot? Go through the
      ledger with care, and end your answer with a line of the form "TOTAL: number".
    expect:
      answer: '(?i)TOTAL\W*3[, ]?497\b'
    solution:
      - think: |
          I need the north lines, leaving out the plums.
          Apples: 16, 17, 37, 51, 48, 80, 70, 36, 44, 71, 72, 25, 48, 74, 25, 55, 43, 41, 99,
          29, 58, 16, 39, 63, 80, 37, 25, 58, 94, 51, 96, 46, 92, 41, 48. These come to 1825.
          Pears: 81, 13, 58, 99, 17, 90, 60, 38, 19, 69, 42, 21, 59, 67, 28, 42, 31, 71, 86, 84,
          86, 33, 56, 75, 66, 50, 82, 88, 61. These come to 1672.
          Together that is 1825 + 1672 = 3497.
        say: |-
          The north depot received 1825 crates of apples and 1672 of pears.

          TOTAL: 3497

  - user: >-
      Now write a story of about 2,000 words about the night clerk who keeps that ledger and finds
      a delivery that nobody sent. Use ordinary prose with some dialogue, and end with a line
      that says only THE LEDGER IS CLOSED.
    expect:
      answer: '(?i)THE LEDGER IS CLOSED\W*\z'
    solution:
      - think: One clerk, one crate too many, and an explanation by dawn.
        say: |-
          The night clerk counted the crates twice, and both times there was one too many. It
          stood by the north door, wet with rain, and it smelled of pears.

          "Not mine," said the last driver. "Nobody has grown that kind since the old orchard
          was sold."

          She lifted the lid. Under the straw lay a page torn from a ledger forty years old, on
          which a single crate was marked as owing. She copied the line into her own book, wrote
          "paid" beside it, and ate a pear while the sky turned grey.

          THE LEDGER IS CLOSED
