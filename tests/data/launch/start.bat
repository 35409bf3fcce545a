@echo off
rem Don't forget the cache.
set "DIR=C:\Program Files\llama"
set Cache=-ctk q4_0 -ctv q4_0
set LLAMA_ARG_CTX_SIZE=65536
if not exist "%DIR%" goto missing
start "Qwen" /B "%DIR%\llama-server.exe" ^
  -m "D:\my models\Qwen3.6-27B.gguf" %CACHE% ^
  --chat-template-kwargs "{\"enable_thinking\": false}" --port 21010 > server.log 2>&1
exit /b
:missing
echo llama-server isn't there
pause
