# What `fix` makes of the layer that `why` names.
#
#   sentence  for people
#   early     flags to try first, even before those that need no restart
#   likely    flags to try first among those of their kind

model:
  sentence: The server passed on what the model wrote; a setting can still lead the model astray.
  likely: [kv-cache, repetition-penalty, temperature]
parser:
  sentence: The model's own text was sound; the server lost or damaged it on the way out.
  early: [stream, tool-parser, reasoning-parser]
  likely: [spec]
engine:
  sentence: The fault lies in the server's engine, which runs the model.
  likely: [prefix-cache, spec, kv-cache, cuda-graphs, attention, dtype]
request:
  sentence: The request itself asks for something that leads to it.
  likely: [max-tokens, context-size]
transport:
  sentence: The reply was lost between the server and the client, as by a proxy or a timeout.
  likely: [stream]
