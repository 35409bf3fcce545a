# Provokes garbage and empty-turn. A server that fails here is broken for any
# prompt, so run this first. The second turn offers a tool, because that alone
# changes the prompt template and turns on the server's tool parser.
name: smoke
about: Two short questions, the second with a tool on offer.
fit_max_tokens: 16384

tools:
  - name: get_weather
    description: Get the current weather in a city.
    parameters:
      type: object
      properties:
        city: {type: string}
      required: [city]
    replies:
      - reply: 14 degrees Celsius, light rain.

turns:
  - user: What is the capital of France? Answer in one sentence.
    tools: false
    expect:
      answer: Paris
    solution:
      - think: A plain question of geography.
        say: The capital of France is Paris.

  - user: And which river runs through that city?
    expect:
      answer: Seine
    solution:
      - think: This is not about the weather, so it needs no tool.
        say: The Seine runs through Paris.
