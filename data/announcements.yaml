# How a model says that it is about to use a tool. An answer whose last sentence does so, with no
# call after it, is a stop-mid-task, and --nudge asks for more. So a miss costs less than a false
# alarm. Phrases match whole words, and ASCII letters in either case.
# tests/unit/test_classifier_data.c runs the examples.
#
#   intents      the speaker's "I am about to"
#   actions      what is done with a tool; one must be in the sentence too
#   fillers      if given, the action must follow the intent with only these between them
#   idioms       the same verbs, where they need no tool
#   leads        with a colon at the sentence's end, these need no action
#   conditions   in the sentence, these put the action off
#   at_once      the intents that no condition, and no question before them, puts off
#   handovers    in the sentence or shortly before it, these give the turn to the user
#   matches      answers that announce an action
#   passes       look-alikes that do not

English:
  intents: [let me, let's, let us, i'll, i will, i'm going to, i am going to, i'm now going to,
    i'm about to, i need to, i now need to, i still need to, i also need to, i must]
  fillers: [now, first, next, then, also, just, quickly, actually, go ahead and, go back and,
    try to, proceed to, need to, have to]
  actions: [read, re-read, open, check, double-check, look, take a, have a look, examine, inspect,
    explore, view, review, see what, see how, see if, see whether, see the, search, grep, find, locate,
    list, run, rerun, re-run, execute, test, verify, confirm, build, rebuild, compile, install,
    edit, update, modify, change, fix, patch, apply, replace, rename, remove, delete, add, create,
    write, rewrite, save, implement, refactor, make the, make these, make this, make that, call,
    invoke, use the, fetch, query, get the, retrieve, investigate, debug, dig into, start, begin,
    continue, proceed, move on, try, do that, do this, do it, set up, revert, restart, commit,
    analyze, analyse, print, move, copy, navigate, trace, clean up, push, download, generate]
  idioms: [call it, call this, call that, add that the, add that this, add that it, continue to,
    take a break, take a note, try my best, try not, check back, check in, update you, look forward,
    commit to, build something, create something, make that clear, use the same, write back,
    call you, try harder, continue monitoring, move on., do this!]
  leads: [let me, let's, i'll, i will, i should, i need to, now, next]
  conditions: [if, once, when, after, every, each time, shortly, whenever, until, as soon as, unless, provided,
    assuming, from now on, next time, in future, in the future, going forward, later, tomorrow,
    next week, next session, follow-up, separate pr, on request, and i'll, and i will, cannot,
    can't, unable, no access, don't have, do not have, permission, always, together, with you,
    you provide, you send, you share, you choose, you pick, you prefer, you like, you want,
    you need, you give, your identity, to help, but that, but it, but i, but this, requires,
    you mean, you use, you really, afterwards]
  at_once: [let me]
  handovers: [let me know, you agree, tell me, send me, give me, please, say the word, just say, if you,
    should you, once you, when you, could you, can you, would you, do you, will you, shall i,
    should i, want me to, approval, with your, your confirmation, waiting for, your go-ahead, your call, your turn,
    up to you, feel free, paste, reply with, 'say "']
  matches:
    - "Good, that narrows it down. Now let me open the settings file:"
    - "Why does it fail? Let me check the log."
    - "Let me check if the server is up."
    - "I'll run the tests to see if they pass."
    - "Let me find out when that changed."
    - "I can't tell from that, so let me read the log."
    - "Let me check your config file."
  passes:
    - "Which file do you mean? Then I'll open it."
    - "Which branch? I'll check it out."
    - "Please share the log. I'll take a look."
    - "Could you send:\n\n- the log\n- the config\n\nThen I'll look into it."
    - "Let me know which you prefer:"
    - "Now it's your turn:"
    - "I'll open the pull request when CI passes."
    - "I'll check back in an hour."
    - "I'll add the tests in a follow-up."
    - "I need to verify your identity first."
    - "With your OK, I'll delete the branch."
    - "Got it. I will run the tests before every commit."
    - "I need to install Docker, but that requires sudo."
    - "Before I go on, I need to confirm which branch you mean."
    - "I need to find out which database you use."
    - "I need to verify that you really want to drop the table."
    - "Which one? Let me check that you agree."
    - "Done. I'll review your changes afterwards."
    - "Nice to meet you. I'll call you Sam."
    - "Sorry about that. I'll try harder."
    - "All tests pass. I'll continue monitoring."
    - "You're welcome. Let's move on."
    - "Good luck! Let's do this!"
    - "Let's build something great!"
    - "The plan:\n\n1. I'll read the parser.\n2. I'll add a test."

Chinese:
  intents: [让我, 我来, 我先, 我将, 我现在, 现在我, 接下来我, 我需要先, 讓我, 我來]
  actions: [查看, 看看, 看一下, 检查, 读取, 打开, 运行, 执行, 搜索, 查找, 修改, 修复, 更新, 创建, 编辑, 添加, 测试, 验证,
    檢查, 讀取, 執行]
  conditions: [已, 完了, 好了, 过了, 无法, 不能, 以后, 下次, 之后, 稍后, 可以, 让我们, 讓我們, 無法]
  handovers: [如果, 如需, 请您, 请你, 请告, 请提供, 请确认, 请把, 请将, 请随时, 告诉我, 是否需要, 吗, 請]
  matches: ["找到原因了。现在让我修改配置文件：", "我先查看一下README。"]
  passes: ["现在我已经修复了这个问题。", "请把日志发给我。我来检查。", "需要我来运行测试吗？", "让我来总结一下。"]

# A plain "next, run it" is also how instructions for the reader are written.
Japanese:
  intents: [まず, それでは, では、, 今から, これから]
  actions: [てみます, でみます, 確認します, 読み込みます, 調べます]
  conditions: [場合, たら, れば, なら, 後で, 次回]
  handovers: [ください, ますか, でしょうか, いただけ]
  matches: ["まず設定ファイルを確認します。"]
  passes: ["次に、make を実行します。", "ログを送ってください。まずそれを確認します。"]

Korean:
  intents: [먼저, 이제, 다음으로]
  actions: [확인하겠습니다, 보겠습니다, 수정하겠습니다, 실행하겠습니다, 읽겠습니다]
  conditions: [시면, 다면, 나중에]
  handovers: [주세요, 까요]
  matches: ["먼저 설정 파일을 확인하겠습니다."]
  passes: ["로그를 보내주시면 먼저 확인하겠습니다."]

German:
  intents: [lass mich, lassen sie mich, ich werde, werde ich]
  actions: [prüfen, überprüfen, lesen, öffnen, ansehen, anschauen, ausführen, suchen, ändern,
    anpassen, erstellen, aktualisieren, beheben, testen]
  conditions: [wenn, falls, sobald, später, morgen, künftig, zukünftig, in zukunft, nicht]
  handovers: [bitte, wissen, bescheid, soll ich, möchtest du, möchten sie, schick, schicke]
  matches: ["Jetzt werde ich die Konfiguration prüfen:"]
  passes: ["Lass mich wissen, ob ich die Tests ausführen soll.", "Ich werde die Datei nicht ändern."]

French:
  intents: [je vais, laissez-moi, laisse-moi]
  actions: [lire, ouvrir, vérifier, examiner, regarder, chercher, exécuter, lancer, modifier,
    corriger, créer, mettre à jour, tester]
  conditions: [dès que, une fois, quand, plus tard, demain, désormais]
  handovers: [si vous, si tu, savoir, veuillez, dites-moi, dis-moi, envoyez, envoie, n'hésitez]
  matches: ["Je vais maintenant ouvrir le fichier de configuration :"]
  passes: ["Si vous voulez, je vais lancer les tests."]

Spanish:
  intents: [voy a, déjame, permíteme]
  actions: [leer, abrir, revisar, comprobar, verificar, buscar, ejecutar, modificar, corregir, crear,
    actualizar, probar]
  conditions: [cuando, en cuanto, una vez, más tarde, mañana, no voy]
  handovers: [si quieres, si quiere, si lo, si me, si necesitas, saber, por favor, dime, avísame, envíame]
  matches: ["Ahora voy a revisar el archivo de configuración."]
  passes: ["Déjame saber si debo ejecutar las pruebas.", "No voy a modificar ese archivo."]

Portuguese:
  intents: [vou, deixe-me, deixa eu]
  actions: [ler, abrir, verificar, examinar, procurar, executar, rodar, modificar, corrigir, criar,
    atualizar, testar]
  conditions: [quando, assim que, mais tarde, amanhã, não vou]
  handovers: [se você, se quiser, se precisar, saber, por favor, me avise, me diga, envie]
  matches: ["Agora vou verificar o arquivo de configuração."]
  passes: ["Se quiser, vou executar os testes."]

Russian:
  intents: [Сейчас, сейчас, Теперь, теперь, Сначала, сначала, Давайте, Давай]
  actions: [проверю, посмотрю, прочитаю, открою, запущу, исправлю, обновлю, создам, найду, проверим,
    посмотрим]
  conditions: [когда, Когда, как только, Как только, позже, завтра]
  handovers: [Если, если вы, если хотите, пожалуйста, Пожалуйста, пришлите, Пришлите, скажите, Скажите]
  matches: ["Теперь я проверю файл настроек:"]
  passes: ["Если хотите, сейчас запущу тесты.", "Теперь всё работает."]
