# What an API bills beyond the per-token prices of the model catalogue.
# Sources: the vendors' pricing and refusal documentation, as of December 2026.
anthropic: &claude
  # A refusal before any output is free in these categories (null: none given). Every other one is billed.
  freeEarlyRefusals: [cyber, cryptanalysis, general_harms, null]
  # The price of every token, in percent, by `usage.inference_geo`.
  geoPercent: { us: 110 }
  webSearchUsd: 0.01
  # The estimate for fast mode on a model that has no fast prices listed. Every listed one is twice the usual price.
  unlistedFastPercent: 200
  # What a hold counts for the parts of a prompt that are not text. These are our own figures, meant to err high.
  mostTokens: &mostTokens
    image: 5000
    # A page is billed as its text and as a picture.
    pdfPage: 6000
    # The provider's own instructions on how to call tools or follow a schema.
    toolPreamble: 800
    # A tool that the provider defines, whose description we never see.
    providerTool: 3000
  serviceTierPercent: {}
  # The allowance for tools that the provider runs.
  hostedTools:
    # The provider pauses a turn after this many rounds of tools.
    mostRounds: 10
    # For a tool without `max_uses`. One round can hold several uses.
    mostUses: 100
    # What one use adds to the prompt, by how the tool's type begins. Null means that only the context limits it:
    # `max_content_tokens` does not apply to a fetched PDF. The tools that a tool search finds are counted already.
    resultTokens:
      { web_search: 25000, advisor: 16000, tool_search: 0, web_fetch: null, code_execution: null, mcp_server: null }
  hosts: {}

# The clouds bill as Anthropic does. Their regional surcharge is part of a model's prices.
bedrock: *claude
vertex: *claude
foundry: *claude

# Compatible hosts bill the tokens that they report.
openai-chat:
  freeEarlyRefusals: []
  geoPercent: {}
  # Hosts differ, and do not report their searches. This is our own figure, for a search or a source.
  webSearchUsd: 0.025
  unlistedFastPercent: 200
  mostTokens: *mostTokens
  # The price of every token, in percent, by `service_tier`.
  serviceTierPercent: &serviceTierPercent { flex: 50, default: 100, priority: 200, fast: 200, ultrafast: 600 }
  hostedTools: { mostRounds: 0, mostUses: 8, resultTokens: { web_search: 16000 } }
  # By the shipped host that a provider is like.
  hosts:
    # A project's settings can choose a tier for the requests that name none.
    openai: &openai { unaskedTier: priority, flexDiscount: true }
    # Its `usage.cost` is in US dollars.
    openrouter: { reportsUsd: true }
    # The listed prices hold in these hours, from Monday to Friday.
    deepseek: { offPeak: { percent: 50, peakHoursUtc: [[1, 4], [6, 10]] } }

# Thoughts are billed as output. No request has a hosted tool or a service tier.
gemini:
  freeEarlyRefusals: []
  geoPercent: {}
  webSearchUsd: 0
  unlistedFastPercent: 100
  mostTokens: *mostTokens
  serviceTierPercent: {}
  hostedTools: { mostRounds: 0, mostUses: 0, resultTokens: {} }
  hosts: {}

# Reasoning is billed as output. A prompt that a safety check declines is reported with no usage, and taken to be free.
openai-responses:
  freeEarlyRefusals: []
  geoPercent: {}
  webSearchUsd: 0.01
  unlistedFastPercent: 200
  mostTokens: *mostTokens
  serviceTierPercent: *serviceTierPercent
  hostedTools:
    mostRounds: 8
    # Sent as `max_tool_calls`, unless the client sends its own.
    mostUses: 8
    resultTokens:
      { web_search: 16000, file_search: 16000, image_generation: 5000, code_interpreter: null, shell: null, mcp: null }
    # The fee for one call, which the usage leaves out. These are our own figures, meant to err high.
    callUsd: { file_search: 0.0025, image_generation: 0.25, code_interpreter: 0.03 }
  hosts: { openai: *openai }
