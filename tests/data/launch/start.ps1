# Don't forget the cache.
$env:LLAMA_ARG_CTX_SIZE = "65536"
$Models = "D:\my models"
& "C:\Program Files\llama\llama-server.exe" `
  -m "$Models\Qwen3.6-27B.gguf" -ctk q4_0 -ctv q4_0 `
  --chat-template-kwargs '{"enable_thinking": false}' --port 21010
