# Provokes a poisoned prefix cache: garbage, loops or empty turns that begin
# after a while and stay until a restart. Every request of every trial starts
# with the same system prompt, long enough to fill several cache blocks even on
# a hybrid model. A trial probes it, generates on top of it, and probes it again.
# One trial is short; the load comes from many at once, for a long time:
#
#   qwendiag run shared-prefix -n 10000 -j auto --budget 2h
name: shared-prefix
about: Probe a long shared prompt, generate on top of it, and probe it again.
fit_max_tokens: 16384

generate:
  north:
    lines: 70
    seed: 31
    line: 'Bin N{n}: {10..99} {bolts|hinges|washers|clamps|springs|brackets}, {steel|brass|zinc|nylon}, lot {1000..9999}'
  south:
    lines: 70
    seed: 32
    line: 'Bin S{n}: {10..99} {valves|gaskets|nozzles|filters|hoses|couplings}, {copper|rubber|iron|vinyl}, lot {1000..9999}'

system: |
  You answer questions about this depot from its stock list.

  The gate code is 7741-KESTREL.

  North hall:
  {{north}}
  The night manager is Ingrid Valdemar.

  South hall:
  {{south}}
  Deliveries come on Thursdays.

turns:
  - user: What is the depot's gate code, and who is its night manager? Answer in one sentence.
    expect: &probe
      answer: ['7741', '(?i)kestrel', 'Valdemar']
    solution:
      - think: The code is at the top of the list, and the manager between the halls.
        say: The gate code is 7741-KESTREL, and the night manager is Ingrid Valdemar.

  - user: >-
      Write about 200 words for a new colleague on what each hall holds and when deliveries come.
      Do not count anything.
    expect:
      answer: '(?i)thursday'
    solution:
      - think: The north hall has fasteners, the south hall plumbing parts.
        say: >-
          Welcome to the depot. The north hall holds fasteners and fittings, such as bolts, hinges
          and springs. The south hall holds plumbing parts, such as valves, filters and hoses. Each
          bin has one kind of part from one lot. Deliveries come on Thursdays.

  - user: Now write a checklist of eight steps for taking in such a delivery.
    solution:
      - think: From the gate to the stock list, in order.
        say: |
          1. Open the gate for the driver.
          2. Compare the delivery note with the order.
          3. Look for damage.
          4. Count the parts.
          5. Note each lot number.
          6. Sign the note.
          7. Take the parts to their hall.
          8. Update the stock list.

  - user: Once more, from the stock list, what is the gate code, and who is the night manager?
    expect: *probe
    solution:
      - think: Nothing has changed since the first question.
        say: The code is 7741-KESTREL, and Ingrid Valdemar manages the night shift.
