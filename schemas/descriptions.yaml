# What an editor shows for each setting. The build joins these to the shapes that tiergate checks the files with.
# A key is a setting's path, or the end of one. * is any name that the user chooses.
tiergate:
  server: Where the proxy listens, and its limits on a request.
  server.host: The address to listen on. Off loopback, the proxy token and the TLS assertion are required.
  server.port: The port to listen on. 0 picks a free one.
  server.maxBodyBytes: The largest request, both as sent and once decoded.
  server.upstreamTimeoutMs: How long an upstream may stay silent. It is no limit on the whole reply.
  server.shutdownMs: How long requests in flight may take to finish once the server is told to stop.
  server.corsOrigin: One browser origin that may call the proxy, such as https://app.example.com. * needs a proxy token.
  logLevel: The least severe messages that are logged.

  use: The provider whose models serve all four tiers, unless `tiers` says otherwise.
  providers: Providers by name. An entry overrides single fields of a shipped provider, or adds one.
  providers.*.api: The API that the provider speaks, Anthropic's Messages, directly or on a cloud, or OpenAI's Chat Completions.
  providers.*.baseUrl: The provider's URL, with no user name, password or key in it.
  providers.*.apiKeyEnv: The name of the variable that holds the key, and never the key. null if it needs none.
  providers.*.apiKeyFile: A file that holds the key alone, in place of a variable.
  providers.*.apiKeyCommand: A shell command that prints the key, in place of a variable. It runs again when the key is rejected.
  providers.*.apiKeyHeader: The header that carries the key. With authorization it is sent as a bearer token.
  providers.*.region: The region of Bedrock or Vertex. By default it comes from the cloud's usual settings.
  providers.*.geography: Where Bedrock or Foundry may serve a request. Any value but global, such as us or eu, costs a tenth more.
  providers.*.profile: The AWS profile whose credentials and region Bedrock is called with.
  providers.*.project: The Google Cloud project that Vertex bills.
  providers.*.resource: The name of the Foundry resource.
  providers.*.betas: Further betas that Bedrock or Vertex takes. A client's other betas are left out.
  providers.*.like: The shipped provider profile whose quirks it has, such as deepseek. null is none.
  providers.*.headers: Further headers for every request. They may not hold a key.
  providers.*.maxTokensField: The field that carries the output limit.
  providers.*.effortField: The field that carries the effort.
  providers.*.echoReasoning: Whether the provider wants reasoning on every assistant message when there are tools.
  providers.*.blankText: What is sent where the provider wants a text and there is none.
  providers.*.thinkingOff: The fields that turn thinking off.
  providers.*.thinkingForbids: What a request cannot have while thinking is on.
  providers.*.jsonMode: The provider's support for JSON replies. With object or none, a schema becomes an instruction.
  providers.*.strictTools: Whether the provider takes `strict` on a tool.
  providers.*.cacheMarkers: Whether a Chat client's `cache_control` is passed on.
  providers.*.markedModels: How the ids begin of the models that it caches only when the prompt is marked. tiergate marks it for them.
  providers.*.sessionHeader: A header that gets an id of the conversation, by which the provider keeps it where its cache is.
  providers.*.imageUrls: Whether the provider fetches an image by its URL. If not, a routed request with one goes to another tier.
  providers.*.maxTemperature: The highest temperature that the provider takes.
  providers.*.maxStops: The most stop sequences that the provider takes. Further ones are dropped.
  providers.*.maxTools: The most tools that the provider takes. A routed request with more goes to another tier.
  providers.*.maxToolName: The longest tool name that the provider takes. Longer ones are replaced.
  providers.*.maxCallId: The longest tool call id that the provider takes. Longer ones are replaced.
  providers.*.contextRequired: Whether each model must state its context, which prompt and output then share.
  providers.*.truncates: Whether the provider cuts a long prompt silently. If so, none is sent.
  dropFields: Fields to remove from every request's body. A model's add to its provider's.
  extraBody: Fields to merge into every request's body, over the client's. A model's add to its provider's.

  models: Models by id. An entry overrides single fields and prices of a shipped model, or adds one.
  models.*.sentId: What the provider calls the model, such as the name of a deployment. By default it is the model's id.
  models.*.api: anthropic, if its Chat provider also takes Messages at the same base URL and that is to be used for this model.
  models.*.refreshes: Whether its provider renews Claude's prompt cache on a request with no output. If not, the cache is not kept warm.
  models.*.provider: The provider that serves it. Required for a new model.
  prices: US dollars per million tokens. 0 is a real price.
  input: US dollars per million prompt tokens.
  output: US dollars per million output tokens.
  cacheRead: US dollars per million tokens read from the cache.
  cacheWrite5m: US dollars per million tokens cached for five minutes.
  cacheWrite1h: US dollars per million tokens cached for an hour.
  models.*.longPrompt: Other prices for the whole of a long request. null removes them.
  longPrompt.aboveTokens: The prompt size above which these prices apply.
  models.*.fastPrices: US dollars per million tokens in fast mode.
  models.*.context: The context window, in tokens.
  models.*.maxOutput: The longest reply, in tokens.
  models.*.images: Whether it takes images.
  models.*.documents: Whether it takes PDFs.
  models.*.tools: Whether it takes tools.
  models.*.efforts: The efforts that it takes.
  models.*.effortMessages: Whether it takes effort messages, which change the effort and keep the prompt cache.
  models.*.defaultEffort: The effort that applies when none is sent. It matters only with effortMessages.
  models.*.thinking: The `thinking.type` values that it takes. On other APIs than anthropic, [disabled] says that it can be switched off.
  models.*.thinkingOffMaxEffort: The highest effort that it takes with thinking off.
  models.*.sampling: Whether it takes temperature and the like.
  models.*.prefill: Whether it continues a final assistant message.
  models.*.forcedToolChoice: Whether it can be made to call a tool.
  models.*.grammarSchemas: Whether tool schemas are rewritten into the subset of JSON Schema that llama.cpp can compile.
  models.*.typedSchemas: Whether tool schemas are rewritten into the subset of JSON Schema that Moonshot takes.
  models.*.responsesTools: On openai-responses, whether it takes OpenAI's own kinds of tool, such as namespaces, freeform tools and web search.
  models.*.systemMessages: Whether it takes a system message in mid-conversation.

  tiers: The model of each tier, or a list of them in which the next takes over when one fails.
  tiers.fable: The model that plans, chooses and reviews.
  tiers.opus: The model for security and for what users will see.
  tiers.sonnet: The model that does most of the work.
  tiers.cheap: The model that reads, summarises and does housekeeping.

  fallback: The fallback of each tier. A map replaces the whole of its default, and {} turns it off.
  fallback.refusal: For each tier, the tier to try after a refusal.
  fallback.error: For each tier, the tier to try after an error.
  fable: For the fable tier.
  opus: For the opus tier.
  sonnet: For the sonnet tier.
  cheap: For the cheap tier.

  budgets: Hard caps on spend, in US dollars. Only null removes a cap.
  budgets.dailyUsd: The cap on a day, in US dollars. null is none.
  budgets.monthlyUsd: The cap on a calendar month, in US dollars. null is none.
  budgets.conversationUsd: The cap on one conversation, in US dollars. null is none.
  budgets.tierDailyUsd: A daily cap in US dollars for each tier named.
  budgets.timezone: The IANA zone in which days and months start, such as Europe/Paris. By default the store keeps the zone of the machine that first used it.
  budgets.webhook: A URL that is told when a cap is 80% spent.

  limits: Limits on each caller.
  limits.concurrency: The most requests that a caller may have in flight. null is no limit.
  limits.requestsPerMinute: The most requests that a caller may start in a minute. null is no limit.

  routing: How a request's tier is chosen.
  routing.routeModels: Model names that are routed, instead of being pinned to that model. * is any text, and ? one character.
  routing.maxEffort: The most effort for a routed request. Unset, only an agent's default is limited, to high.
  routing.fableColdTokens: Above this many uncached tokens, a request for the fable tier goes to the opus tier instead.
  routing.judge: Whether the cheap tier labels a message when that could change its route, which is a paid call. Unset, it does so only where no words go to another provider.
  routing.profile: Who does the work while Fable decides. It is Opus in best, Sonnet in balanced (the default) and the cheap tier in thrifty.
  routing.rules: A rules file that replaces the profile. The path is relative to this file.
  routing.extraRules: Rules of your own, which go before the profile's. Each chooses the tier at the start of a turn.
  extraRules.name: The name in headers and records. The default is extra-1, extra-2 and so on.
  extraRules.when: A condition whose keys must all hold, or a list of alternatives.
  extraRules.tier: A tier, or the one that answered last, that the conversation has, or that it was escalated to.
  extraRules.atLeast: The lowest tier that the rule may give.
  extraRules.effort: The effort, in place of the client's. The value higher is one step above the client's, and at least high.
  extraRules.skill: The skill, in place of the intent's.
  extraRules.alwaysMoves: false stays on a higher tier while its cache makes that cheaper.
  when.kind: The kind of request.
  when.intent: The kind of work that the message asks for.
  when.difficulty: How hard the judge found the task. Without a verdict it is normal.
  when.text: A word or phrase of your message, in any letter case. A final * allows any ending.
  when.workspace: A folder that the agent works in or under. It may hold ~, *, ** and ?.
  when.confidenceAtLeast: The least confidence in the intent.
  when.newTokensOver: More tokens than this have come since the last answer.
  when.subagent: The request is a subagent's.
  when.planMode: The agent is in plan mode.
  when.planAccepted: A plan has just been accepted.
  when.edited: The newest tool results include an edit.
  when.statesDone: The task says how to tell that it is done.
  when.needsSkill: What reads like a summary also needs coding or judgment.
  when.stillWrong: You say that the last fix did not work.
  when.missed: This request escalates the conversation.
  when.escalated: An escalation is under way.
  when.previousRule: The rule that last chose the tier.
  when.previousTier: The tier that answered last.

  cache: The providers' prompt caches.
  cache.keepWarmMinutes: For how long after a model's last answer its cache is refreshed, while that is expected to save money. 0 turns it off.

  contracts: The short texts that are added to prompts.
  contracts.enabled: Whether contracts are added.
  contracts.dirs: Folders of your own skills, relative to this file.

  evidence: Whether work was verified after its last edit.
  evidence.enabled: Whether edits and checks are read from traffic.
  evidence.runners: Files that describe your own checks, relative to this file.

  loop: The sandbox of the unattended loop. A repository's own files cannot widen it.
  loop.sandbox: false runs the loop's commands with no sandbox, so that they can read and change whatever you can.
  loop.read: More files and folders that the sandbox may read, such as a toolchain, relative to this file.
  loop.ports: Ports of this machine's loopback that the sandbox may connect to, such as a test database's.

  subscription: How routing inside an agent saves a subscription's usage. The fuller of the five-hour and weekly windows counts.
  subscription.balancedAtPercent: From this percentage, the best profile gives way to balanced. null turns that off.
  subscription.thriftyAtPercent: From this percentage, the profile is thrifty. null turns that off.
  subscription.opusDecidesAtPercent: From this percentage, Opus takes Fable's turns. null turns that off.

  adviser: The commands that ask Fable for a plan or a review.
  adviser.planEffort: The effort of a plan, a critique and a checkpoint.
  adviser.reviewEffort: The effort of a review.

  guards: The hooks that can deny an agent's step.
  guards.spawnChars: The longest delegation that passes the Spawn guard with no ledger. null turns it off.
  guards.trackerTasks: Which task made with no ledger the Task guard denies. null turns it off.
  guards.closeEveryTurn: true has the Close guard block once in every turn while its reason holds, instead of once in a session.

  tracing: OpenTelemetry traces.
  tracing.enabled: true follows the OTEL_* variables, and false sends no traces whatever else is set.
  tracing.endpoint: The URL of an OTLP/HTTP collector, such as http://localhost:4318.

  store: Where budgets, records and memory are kept.
  store.url: A postgres:// URL, or the path of a SQLite file. By default tiergate.db in tiergate's home.
  store.retentionDays: How long request records are kept.

loop:
  worker: The agent that does the work, or a command as a list, which gets the work order on standard input.
  workerTier: The tier that the worker is pinned to. Never fable, which verifies the work.
  signals: Commands whose output may show work to do, such as `gh issue list`.
  setup: Commands that make a fresh clone ready, such as `npm ci`.
  gate: Commands that must pass before work is accepted, such as `npm test`.
  scanners: The security scanners of `redteam`. Each is a command that prints SARIF, or is `npm audit --json`.
  env: The names of variables that commands in the sandbox get, beside a few such as PATH. Never a provider's key.
  signalEnv: The names of more variables, which only the signals get, such as GH_TOKEN.
  protected: Path patterns. A change to one of these waits for a person.
  maxChangedLines: A change of more lines waits for a person.
  ship: The command that ships accepted work. With none, it stays as a commit on its branch.
  notify: The command that is run when a person is needed.
  quorum: Three models, two of which must agree that there is work before Fable is asked.
  dailyUsd: The loop's own cap on a day, in US dollars. Your other caps still apply.
  maxIterations: The most rounds of one tick, or tries of one ratchet.
  workerMinutes: How long the worker may take.
  commandMinutes: How long each of the other commands may take.
