# Provokes bad-format. A server's grammar must begin just where the thinking
# ends, and hold for every drafted token. The first turn has a schema whose keys
# the prompt never gives, so that a model which is not held to it cannot pass by
# good will. The second copies text that needs escapes out of the prompt, which
# is what n-gram drafts are quickest to offer. The last asks only for JSON, which
# some servers that enforce a schema ignore.
name: structured-output
about: Three answers in JSON, two of them under a strict schema.
fit_max_tokens: 16384

system: You turn a warehouse's notes into records. Answer in JSON alone.

turns:
  - user: >-
      Note: "Order 5521 for Marta Okafor left today, with 3 crates of lemons and 12 jars of honey."
      Record that order.
    request:
      response_format:
        type: json_schema
        json_schema:
          name: order
          strict: true
          schema:
            type: object
            properties:
              order_no: {type: integer}
              ship_to: {type: string}
              stage: {type: string, enum: [waiting, shipped, cancelled]}
              goods:
                type: array
                items:
                  type: object
                  properties:
                    what: {type: string}
                    how_many: {type: integer}
                  required: [what, how_many]
                  additionalProperties: false
            required: [order_no, ship_to, stage, goods]
            additionalProperties: false
    expect:
      answer: ['5521', 'Okafor', '(?i)honey']
    solution:
      - think: The order has left, so it is shipped. It has two kinds of goods.
        say: >-
          {"order_no": 5521, "ship_to": "Marta Okafor", "stage": "shipped", "goods":
          [{"what": "crates of lemons", "how_many": 3}, {"what": "jars of honey", "how_many": 12}]}

  - user: |
      Record these labels in a list, each exactly as it is written:

      Shelf "B" {top}, fragile
      Scans go to D:\intake\new
      Crème fraîche, 4 °C
    request:
      response_format:
        type: json_schema
        json_schema:
          name: labels
          strict: true
          schema:
            type: object
            properties:
              label_texts: {type: array, items: {type: string}}
            required: [label_texts]
            additionalProperties: false
    expect:
      answer: ['\{top\}, fragile', 'intake']
    solution:
      - think: The quotes and the backslashes need escapes.
        say: >-
          {"label_texts": ["Shelf \"B\" {top}, fragile", "Scans go to D:\\intake\\new",
          "Crème fraîche, 4 °C"]}

  - user: >-
      Note: "Pallet 17 is in aisle 4." Give a JSON object with the keys pallet and aisle, both
      numbers.
    request:
      response_format: {type: json_object}
    expect:
      answer: '"aisle"\s*:\s*"?4\b'
    solution:
      - think: The pallet is 17 and the aisle is 4.
        say: '{"pallet": 17, "aisle": 4}'
