# The build adds the version and writes this to dist/schemas/openapi.json. test/schemas holds it to the real replies.
openapi: 3.1.0
info:
  title: tiergate
  description: >-
    tiergate's own routes. Those that call a model follow their vendors' APIs, and are not described here.
    A later release may add fields and values, so ignore those that you do not know.
  license: { name: MIT, identifier: MIT }
servers:
  - { url: /, description: The proxy that served this. By default it is at http://127.0.0.1:8080 }
security: [{}, { bearer: [] }, { apiKey: [] }]

paths:
  /health:
    get: &health
      operationId: health
      summary: Whether the proxy can serve. It never calls a model
      responses:
        200:
          description: It can. It is `degraded` if a cap is spent, a tier lacks its key or a circuit breaker is open
          content: { application/json: { schema: { $ref: '#/components/schemas/Health' } } }
        503:
          description: The store cannot be written, or the server is stopping
          content: { application/json: { schema: { $ref: '#/components/schemas/Health' } } }
        default: &error { $ref: '#/components/responses/Error' }
  /v1/health:
    get: { <<: *health, operationId: healthV1 }
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics. A client key may not read them
      responses:
        200: { description: The text exposition format, content: { text/plain: { schema: { type: string } } } }
        default: *error
  /tiergate/route:
    post:
      operationId: route
      summary: Where a text would go as the first message of a conversation. No model is called
      parameters: [&keyName { $ref: '#/components/parameters/keyName' }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: { type: string, pattern: \S } } }
      responses:
        200:
          description: What `tiergate route --json` prints
          content: { application/json: { schema: { $ref: '#/components/schemas/Route' } } }
        default: *error
  /tiergate/cost:
    get:
      operationId: cost
      summary: Spend in a period, and the status of each cap
      parameters:
        - name: since
          in: query
          description: As `tiergate cost --since`, such as 7d or 2026-01-31. By default the start of today
          schema: { type: string }
        - { name: until, in: query, description: As `tiergate cost --until`, schema: { type: string } }
        - name: by
          in: query
          description: What `rows` are grouped by. By default the tier
          schema: { $ref: '#/components/schemas/Dimension' }
        - name: against
          in: query
          description: The tier whose model is the baseline, by default opus. `none` leaves out `baseline` and `cache`
          schema: { type: string, enum: [fable, opus, sonnet, cheap, none] }
        - name: misses
          in: query
          description: How many of the latest cache misses to list
          schema: { type: integer, minimum: 0, maximum: 100000, default: 5 }
        - *keyName
      responses:
        200:
          description: What `tiergate cost --json` prints
          content: { application/json: { schema: { $ref: '#/components/schemas/Cost' } } }
        default: *error
  /tiergate/outcomes:
    get:
      operationId: outcomes
      summary: How the turns of a period ended, by tier, rule and week
      parameters:
        - { name: since, in: query, description: As `tiergate outcomes --since`. By default 30d, schema: { type: string } }
        - { name: until, in: query, description: As `tiergate outcomes --until`, schema: { type: string } }
        - *keyName
      responses:
        200:
          description: What `tiergate outcomes --json` prints
          content: { application/json: { schema: { $ref: '#/components/schemas/Outcomes' } } }
        default: *error
  /tiergate/trend:
    get:
      operationId: trend
      summary: Spend over time by tier
      parameters:
        - name: days
          in: query
          description: How many days, today included. One day is given by the hour
          schema: { type: integer, minimum: 1, maximum: 92, default: 1 }
        - *keyName
      responses:
        200:
          description: Every period in order, empty ones included
          content: { application/json: { schema: { $ref: '#/components/schemas/Trend' } } }
        default: *error
  /tiergate/requests:
    get:
      operationId: requests
      summary: Recent requests with their attempts, newest first
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100000, default: 20 } }
        - { name: conversation, in: query, description: Only this conversation's, schema: { type: string } }
        - *keyName
      responses:
        200:
          description: What `tiergate log --json` prints
          content: { application/json: { schema: { type: array, items: { $ref: '#/components/schemas/Request' } } } }
        default: *error
  /tiergate/conversations:
    get:
      operationId: conversations
      summary: Conversations with the totals of their records, by their last request, latest first
      parameters:
        - name: search
          in: query
          description: Words that must each be part of the id, or of the last record's workspace, agent or key
          schema: { type: string }
        - name: until
          in: query
          description: Only those whose last request is before this. As `tiergate cost --until`, or a page's `next`
          schema: { type: string }
        - name: limit
          in: query
          description: A page is longer only to keep together those that ended in the same millisecond
          schema: { type: integer, minimum: 1, maximum: 100, default: 20 }
        - name: conversation
          in: query
          description: Only those with this id, one for each key that used it. `search` and `until` are then ignored
          schema: { type: string }
        - *keyName
      responses:
        200:
          description: One page. A long search returns early, so a short or empty page can have a `next`
          content:
            application/json:
              schema:
                type: object
                required: [conversations, next]
                properties:
                  conversations: { type: array, items: { $ref: '#/components/schemas/Conversation' } }
                  next: { type: [string, 'null'], format: date-time, description: The `until` of the next page }
        default: *error
  /tiergate/status:
    get:
      operationId: status
      summary: A workspace's work state as it is on record. The workspace itself is not looked at
      parameters: [&workspace { $ref: '#/components/parameters/workspace' }, *keyName]
      responses:
        200:
          description: The work state
          content: { application/json: { schema: { $ref: '#/components/schemas/Status' } } }
        default: *error
  /tiergate/spark:
    get:
      operationId: spark
      summary: The next move in a workspace
      parameters:
        - *workspace
        - { name: text, in: query, description: What the person is about to ask, schema: { type: string } }
        - *keyName
      responses:
        200:
          description: A suggestion, or silence
          content: { application/json: { schema: { $ref: '#/components/schemas/Spark' } } }
        default: *error
  /tiergate/session:
    get:
      operationId: session
      summary: Who answered last in a session, why, and what the session has cost
      parameters:
        - { name: conversation, in: query, required: true, description: The agent's session id, schema: { type: string } }
        - *keyName
      responses:
        200:
          description: One line for a status bar, or null before the session's first request
          content:
            application/json:
              schema: { type: object, required: [line], properties: { line: { type: [string, 'null'] } } }
        default: *error
  /tiergate/overview:
    get:
      operationId: overview
      summary: The set-up, the recent workspaces and the unattended loop's state
      parameters: [*keyName]
      responses:
        200:
          description: What the dashboard shows beside the reports
          content: { application/json: { schema: { $ref: '#/components/schemas/Overview' } } }
        default: *error
  /tiergate/openapi.json:
    get:
      operationId: openapi
      summary: This description
      responses:
        200: { description: OpenAPI 3.1, content: { application/json: { schema: { type: object } } } }
        default: *error

components:
  securitySchemes:
    bearer: { type: http, scheme: bearer, description: The proxy's token or a client key. Needed only if a token is set }
    apiKey: { type: apiKey, in: header, name: x-api-key, description: The same secret }

  parameters:
    keyName:
      name: keyName
      in: query
      description: Shows the report as this client key sees it. It takes the proxy's token
      schema: { type: string }
    workspace:
      name: workspace
      in: query
      description: A path or a name. By default the server's own directory; a client key must give one
      schema: { type: string }

  responses:
    Error:
      description: >-
        400 is a bad parameter, 401 a missing or wrong secret, 403 a foreign page or something that the caller may not
        see, 429 a caller's limit, and 503 a store that cannot be reached
      content: { application/json: { schema: { $ref: '#/components/schemas/Error' } } }

  schemas:
    Error:
      type: object
      description: OpenAI's form, or Anthropic's for a request with an `anthropic-version` header
      required: [error]
      properties:
        type: { const: error }
        error:
          type: object
          required: [type, message]
          properties:
            type: &text { type: string }
            message: { type: string, description: The cause and the fix }
            code: &textOrNull { type: [string, 'null'] }
            param: { type: 'null' }

    Tier: { type: string, enum: [fable, opus, sonnet, cheap] }
    Effort: { type: string, enum: [low, medium, high, xhigh, max] }
    Outcome: { type: string, enum: [ok, refused, failed, aborted, blocked, preview] }
    Dimension: { type: string, enum: [tier, model, skill, workspace, key, rule, conversation, hour, day, week, month] }

    Usage:
      type: object
      description: Tokens. The counts do not overlap
      required: [input, output, cacheRead, cacheWrite5m, cacheWrite1h]
      properties:
        input: &count { type: integer, minimum: 0 }
        output: *count
        cacheRead: *count
        cacheWrite5m: *count
        cacheWrite1h: *count

    Cap:
      type: object
      required: [scope, limitUsd, spentUsd, heldUsd, resetsAt]
      properties:
        scope: { type: string, examples: [daily, monthly, run, 'tier:fable', 'key:daily', 'key:monthly'] }
        limitUsd: &usd { type: number, minimum: 0 }
        spentUsd: *usd
        heldUsd: { <<: *usd, description: The worst case of the requests in flight }
        resetsAt: &time { type: string, format: date-time }

    Health:
      type: object
      description: Only an authorised caller gets `store`, `providers` and `budgets`
      required: [status, mode, version]
      properties:
        status: { type: string, enum: [ok, degraded] }
        mode: { type: string, enum: [live, preview] }
        version: *text
        draining: { const: true, description: The server is stopping }
        store: { type: object, required: [ok], properties: { ok: &yesOrNo { type: boolean }, error: *text } }
        settings: &settings
          type: object
          description: Not given to a client key
          required: [needsRestart]
          properties:
            error: { <<: *text, description: 'Why an edit of the settings, rules or skills is not in force' }
            needsRestart: { type: array, items: *text, description: Edited settings that apply only after a restart }
        budgets: &caps { type: array, items: { $ref: '#/components/schemas/Cap' } }
        providers:
          type: array
          items:
            type: object
            required: [name, api, usable]
            properties:
              name: *text
              api: { type: string, enum: [anthropic, bedrock, vertex, foundry, openai-chat, openai-responses, gemini] }
              usable: { type: boolean, description: 'It has its key, or needs none' }
              unreachable: { const: true }
              failingModels: &texts { type: array, items: *text }

    Route:
      type: object
      required: [intent, skill, tier, model, effort, rule, confidence, reasons, gates, nextSkills]
      properties:
        intent: { type: string, examples: [plan, review, debug] }
        skill: *textOrNull
        tier: &tierOrNull { oneOf: [{ $ref: '#/components/schemas/Tier' }, { type: 'null' }] }
        model: *text
        effort:
          description: Null when the client's own effort applies
          oneOf: [{ $ref: '#/components/schemas/Effort' }, { type: 'null' }]
        rule: *text
        confidence: &share { type: number, minimum: 0, maximum: 1 }
        reasons: *texts
        gates: *texts
        nextSkills: *texts

    Breakdown:
      type: object
      description: By name. What has none is under `none`. A request that fell back counts under each tier that it tried
      additionalProperties: { type: object, required: [usd, requests], properties: { usd: *usd, requests: *count } }

    CostRow:
      type: object
      required:
        [name, usd, requests, subscriptionUsd, estimatedUsd, refusals, refusedUsd, usage, cacheHitRate, fableAloneEstimateUsd]
      properties:
        name: *textOrNull
        usd: *usd
        pruned: { type: boolean, description: 'Its records are gone, so its rule and conversation are not known' }
        <<: &figures
          requests: *count
          subscriptionUsd: { <<: *usd, description: 'What a subscription covered, at list prices. It is no part of the cost' }
          estimatedUsd: { <<: *usd, description: The part of the cost that is an estimate }
          refusals: *count
          refusedUsd: *usd
          usage: &usage { $ref: '#/components/schemas/Usage' }
          cacheHitRate: { type: [number, 'null'], description: The share of prompt tokens that were read from a cache }
          fableAloneEstimateUsd: { type: [number, 'null'], description: The same tokens at the fable tier's prices }

    Cost:
      type: object
      required:
        [since, until, timezone, key, totalUsd, requests, subscriptionUsd, estimatedUsd, refusals, refusedUsd, usage,
         cacheHitRate, fableAloneEstimateUsd, baseline, cache, byTier, byModel, bySkill, byDay, byWorkspace, byKey, by,
         rows, budgets]
      properties:
        since: *time
        until: { <<: *time, description: Exclusive }
        timezone: *text
        key: { <<: *textOrNull, description: The client key that the report is confined to }
        totalUsd: *usd
        <<: *figures
        baseline:
          type: [object, 'null']
          description: The same requests on one model with no proxy. Null if there is no model to compare with
          required: [tier, model, usd, actualUsd, savedUsd, requests, unmarkedRequests, uncomparedUsd]
          properties:
            tier: { $ref: '#/components/schemas/Tier' }
            model: *text
            usd: *usd
            actualUsd: { <<: *usd, description: 'The cost through tiergate, with subscription use at list prices' }
            savedUsd: { type: number, description: Negative if tiergate cost more }
            requests: *count
            unmarkedRequests: { <<: *count, description: Those whose clients asked for no cache of their history }
            uncomparedUsd: { <<: *usd, description: 'Left out on both sides, because its records were pruned first' }
        cache:
          type: [object, 'null']
          required: [keepWarm, missesByCause, misses]
          properties:
            keepWarm:
              type: object
              required: [refreshes, usd, savedUsd]
              properties:
                refreshes: *count
                usd: *usd
                savedUsd: { type: number, description: 'The writes that were spared, before `usd` is taken off' }
            missesByCause:
              type: object
              required: &missCauses [expired, modelChanged, promptChanged]
              additionalProperties:
                type: object
                required: [misses, tokens, usd]
                properties: { misses: *count, tokens: *count, usd: *usd }
            misses:
              type: array
              description: The latest, newest first
              items:
                type: object
                required: [id, at, conversation, key, model, cause, tokens, usd]
                properties:
                  id: *text
                  at: *time
                  conversation: *text
                  key: *textOrNull
                  model: *text
                  cause: { type: string, enum: *missCauses }
                  tokens: *count
                  usd: { <<: *usd, description: What the tokens cost beyond a read }
        byTier: &breakdown { $ref: '#/components/schemas/Breakdown' }
        byModel: *breakdown
        bySkill: *breakdown
        byDay: *breakdown
        byWorkspace: *breakdown
        byKey: *breakdown
        by: { $ref: '#/components/schemas/Dimension' }
        rows: { type: array, items: { $ref: '#/components/schemas/CostRow' } }
        budgets: *caps

    Estimate:
      description: A figure and its 95% interval. Null when there are too few turns to tell
      type: [object, 'null']
      required: [value, low, high]
      properties: { value: { type: number }, low: { type: number }, high: { type: number } }

    TurnRate:
      type: object
      required: [count, of, estimate]
      properties: { count: *count, of: *count, estimate: { $ref: '#/components/schemas/Estimate' } }

    OutcomeRow:
      type: object
      required: [turns, usd, verified, usdPerVerified, escalated, overridden, stillWrong, refused]
      properties:
        name: { type: [string, 'null'], description: 'The tier, the rule or the Monday. The total has none' }
        turns: *count
        usd: { type: number, description: 'At list prices, whether billed or covered by a subscription' }
        verified: { $ref: '#/components/schemas/TurnRate', description: Of the turns that edited what a test could check }
        usdPerVerified: { $ref: '#/components/schemas/Estimate', description: 'What those turns cost, for each verified one' }
        escalated: &turnRate { $ref: '#/components/schemas/TurnRate' }
        overridden: *turnRate
        stillWrong: *turnRate
        refused: *turnRate

    Outcomes:
      type: object
      required: [since, until, timezone, key, minTurns, total, unjudged, byTier, byRule, byWeek, suggestions, olderRequests]
      properties:
        since: *time
        until: *time
        timezone: *text
        key: *textOrNull
        minTurns: { type: integer, description: The fewest turns from which a figure is estimated }
        total: { $ref: '#/components/schemas/OutcomeRow' }
        unjudged:
          type: object
          description: The turns that are neither verified nor unverified, by cause
          required: [noEdits, untestable, noEvidence]
          properties: { noEdits: *count, untestable: *count, noEvidence: *count }
        byTier: &outcomeRows { type: array, items: { $ref: '#/components/schemas/OutcomeRow' } }
        byRule: *outcomeRows
        byWeek: *outcomeRows
        suggestions:
          type: array
          items:
            type: object
            description: The person chose `tier` for `count` of the turns that began such work
            required: [intent, tier, count, of, rule]
            properties:
              intent: *text
              tier: { $ref: '#/components/schemas/Tier' }
              count: *count
              of: *count
              rule: { type: string, description: 'An entry for `routing.extraRules`, in YAML' }
        olderRequests: { type: integer, description: 'Requests from a release that did not record turns, which are left out' }

    Trend:
      type: object
      required: [timezone, by, periods]
      properties:
        timezone: *text
        by: { type: string, enum: [hour, day] }
        periods:
          type: array
          items:
            type: object
            required: [start, usdByTier, subscriptionUsdByTier]
            properties:
              start: *time
              usdByTier: { type: object, additionalProperties: *usd }
              subscriptionUsdByTier: { type: object, description: 'At list prices, and not billed', additionalProperties: *usd }

    Attempt:
      type: object
      description: One call to one model
      required: [tier, model, outcome, costUsd, estimated, usage, notes, ms]
      properties:
        tier: *tierOrNull
        model: *text
        effort: { $ref: '#/components/schemas/Effort' }
        outcome: &outcome { $ref: '#/components/schemas/Outcome' }
        costUsd: *usd
        estimated: *yesOrNo
        usage: *usage
        notes: { <<: *texts, description: Parameters that were dropped or adapted for this model }
        refusalCategory: *textOrNull
        error: { type: string, description: "What went wrong, never in the provider's own words" }
        ms: { type: number }

    Request:
      type: object
      description: What is kept of a request. It holds no prompt and no answer
      required: [id, at, dialect, agent, conversation, workspace, subagent, rule, skill, reasons, outcome, costUsd, attempts]
      properties:
        id: { type: string, description: As in the reply's `x-tiergate-request-id` }
        at: *time
        dialect: *text
        agent: *textOrNull
        key: { type: string, description: The name of the client key that it came with }
        stage: { type: string, description: "The workflow's stage, for a call that tiergate made itself" }
        conversation: *text
        workspace: *textOrNull
        subagent: *yesOrNo
        turn: { type: string, enum: [human, step, side, compaction] }
        resent: { type: boolean, description: True when the same request had come before }
        subscription: { type: boolean, description: 'A subscription covered it, so its costs are list prices and not billed' }
        fallback:
          type: object
          description: The tier or model that it first fell back from, and why
          required: [from, reason]
          properties: { from: *text, reason: *text }
        substitution:
          type: object
          description: The tier's own model could not take it, so it went to one that the tier does not list
          required: [tier, from, to, cause]
          properties: { tier: { $ref: '#/components/schemas/Tier' }, from: *text, to: *text, cause: *text }
        routedTo: { $ref: '#/components/schemas/Tier', description: The tier that routing chose before any fallback }
        pinnedBy: { type: string, enum: [client, person] }
        contract: { type: boolean, description: 'Whether a contract applied. With no `skill`, that is the core alone' }
        rule: *text
        skill: *textOrNull
        reasons: *texts
        verified: { type: [boolean, 'null'], description: Whether the work was verified as it came in. Null with no edits }
        inTurn:
          type: object
          description: What it says about the person's turn that it is part of, and about the turns before
          required: [id]
          properties:
            id: *text
            intent: { type: string, description: The kind of work that the message begins }
            edited: *yesOrNo
            work: { type: string, enum: [verified, unverified, untestable] }
            escalated: *yesOrNo
            previous:
              type: object
              required: [id]
              properties: { id: *text, stillWrong: *yesOrNo, overridden: *yesOrNo, escalated: *yesOrNo }
            wanted:
              type: object
              description: The tier that the person chose over the rules', for the work that the turn `taskId` began
              required: [taskId, tier]
              properties: { taskId: *text, tier: { $ref: '#/components/schemas/Tier' } }
        outcome: *outcome
        prompt:
          type: object
          description: What the baseline needs to know of the prompt. The sizes are estimates, in tokens
          required: [tokens, preamble, preambleTokens, addedTokens]
          properties:
            thread: { type: string, description: Tells a subagent apart from the conversation's others }
            oneOff: { type: boolean }
            tokens: *count
            preamble: { type: string, description: A short hash of the system prompt and the tools }
            preambleTokens: *count
            addedTokens: { <<: *count, description: Contracts and notes }
            marked:
              type: string
              enum: [preamble, nothing]
              description: What a Messages client marked for the cache, if that was less than its history
        stoppedBy: { type: string, description: 'For `blocked`: the cap that the error names, in words' }
        costUsd: *usd
        attempts: { type: array, items: { $ref: '#/components/schemas/Attempt' } }

    Conversation:
      type: object
      required:
        [conversation, agent, workspace, firstAt, lastAt, tiers, requests, unanswered, usd, subscriptionUsd, estimatedUsd,
         cacheHitRate]
      properties:
        conversation: *text
        key: *text
        agent: *textOrNull
        workspace: *textOrNull
        firstAt: *time
        lastAt: *time
        tiers: { type: array, description: Those on which its requests ended, items: { $ref: '#/components/schemas/Tier' } }
        requests: *count
        unanswered: { <<: *count, description: 'The requests that were refused, failed or were stopped by a cap' }
        usd: *usd
        subscriptionUsd: *usd
        estimatedUsd: *usd
        cacheHitRate: { type: [number, 'null'] }

    Check:
      type: object
      description: The latest result of one check
      required: [name, kind, result, generation, detail, streak, at, blocking, claim]
      properties:
        name: *text
        kind: { type: string, enum: [test, build, runtime, review, observation, lint, security, research, receipt, handoff] }
        result: { type: string, enum: [pass, fail, unknown] }
        generation: *count
        detail: *text
        streak: { <<: *count, description: Failures in a row }
        dismissed: { type: string, description: Why its failure was set aside }
        at: *time
        blocking: { type: boolean, description: A failure that prevents `verified` }
        claim: { type: boolean, description: 'It was reported, and no command was seen to run' }

    Status:
      type: object
      required:
        [workspace, phase, skill, card, substantial, mutationGeneration, verifiedGeneration, failureStreak, verified,
         coverage, missing, basis, mayFinish, changedFiles, moreChangedFiles, stale, edits, checks, guards]
      properties:
        workspace: *text
        phase: { type: string, enum: [idle, discovering, planned, executing, verifying, recovering, blocked, complete] }
        skill: *textOrNull
        card: *textOrNull
        substantial: *yesOrNo
        mutationGeneration: *count
        verifiedGeneration: { type: integer, minimum: -1, description: The generation that was last proved. -1 if none was }
        failureStreak: *count
        verified: *yesOrNo
        coverage: { type: string, enum: [full, partial, none], description: How far the passes cover what has changed }
        missing: { <<: *textOrNull, description: What keeps the coverage from being full }
        basis: { type: string, enum: [tree, traffic, claim], description: What the verdict rests on }
        mayFinish: { type: boolean, description: 'It is verified, or there is no test left to run' }
        changedFiles:
          type: array
          items: { type: object, required: [path, deleted], properties: { path: *text, deleted: *yesOrNo } }
        moreChangedFiles: { <<: *count, description: How many more there are than that list holds }
        stale: { type: boolean, description: 'Edited, with no proving pass since' }
        edits:
          type: array
          items:
            type: object
            required: [generation, at, files]
            properties: { generation: *count, at: *time, files: *texts, note: *text }
        checks: { type: array, items: { $ref: '#/components/schemas/Check' } }
        guards: { type: object, description: How often each guard has acted, additionalProperties: *count }

    Spark:
      type: object
      required: [suggestion, reasonCode, confidence, source, silent]
      properties: { suggestion: *textOrNull, reasonCode: *text, confidence: *share, source: *text, silent: *yesOrNo }

    Loop:
      type: object
      required: [workspace, queue, trust, goals]
      properties:
        workspace: *text
        queue:
          type: array
          description: The work that waits for a person
          items:
            type: object
            required: [id, item, reason, branch, skill, at]
            properties: { id: *text, item: *text, reason: *text, branch: *textOrNull, skill: *textOrNull, at: *time }
        trust:
          type: array
          items:
            type: object
            required: [skill, runs, passes, level]
            properties: { skill: *text, runs: *count, passes: *count, level: { type: string, enum: [watch, queue, auto] } }
        goals:
          type: array
          items:
            type: object
            required: [name, status, lastPass]
            properties:
              name: *text
              status: { type: string, enum: [satisfied, VIOLATED, retired, proposed, damaged] }
              lastPass: { type: [string, 'null'], format: date-time }

    Overview:
      type: object
      required:
        [version, mode, timezone, caller, keys, keyStates, rejections, stops, tiers, conversationLimitUsd, rules,
         skills, workspaces, loops]
      properties:
        version: *text
        mode: { type: string, enum: [live, preview, forwarding] }
        timezone: *text
        settings: *settings
        caller: { <<: *textOrNull, description: The client key that asked. Null for the operator }
        keys: { <<: *texts, description: The names that the caller may give as `keyName` }
        keyStates:
          type: array
          description: One for each of `keys`
          items:
            type: object
            required: [name, state, budgets]
            properties:
              name: *text
              state:
                type: string
                enum: [active, revoked, spent, stopped]
                description: It is `stopped` if a cap of its own stopped its last request, and has not reset since
              budgets: *caps
        stops:
          type: array
          description: The caps that stopped a conversation today which has not gone on since, the latest first
          items:
            type: object
            required: [stoppedBy, at, conversation]
            properties: { stoppedBy: *text, at: *time, conversation: *text, key: *text }
        rejections:
          type: array
          description: The latest requests that were turned away with no record, one for each caller and cause
          items:
            type: object
            required: [id, at, status]
            properties:
              id: *text
              at: *time
              key: *text
              status: { type: integer }
              message: { <<: *text, description: Absent where it could quote the request }
        tiers:
          type: array
          items:
            type: object
            required: [tier, model, needs]
            properties:
              tier: { $ref: '#/components/schemas/Tier' }
              model: *text
              needs: { <<: *textOrNull, description: The variable of a missing API key }
        notices:
          type: array
          description: Where the settings send work to another model than they name
          items:
            type: object
            required: [detail, fix]
            properties: { detail: *text, fix: *text, agent: *text }
        conversationLimitUsd: { type: [number, 'null'] }
        rules: { type: object, description: What each rule means, additionalProperties: *text }
        skills:
          type: object
          additionalProperties:
            type: object
            required: [description, gates]
            properties: { description: *text, gates: *texts, intent: *text }
        workspaces:
          type: array
          description: Those that changed last, latest first
          items:
            type: object
            required: [status, next]
            properties: { status: { $ref: '#/components/schemas/Status' }, next: { $ref: '#/components/schemas/Spark' } }
        loops: { type: array, description: Empty for a client key, items: { $ref: '#/components/schemas/Loop' } }
