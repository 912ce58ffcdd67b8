# The `balanced` profile: Fable decides, and Sonnet works.
#
# The first rule that matches decides. To add a few rules, write them under routing.extraRules. To change these, copy
# this file and name the copy in routing.rules. docs/reference/routing.md lists the conditions, and the limits that
# apply afterwards.
#
# One rule stands before all of these and cannot be removed: `pinned`, when the client or the person names a tier or
# a model.
rules:
  - name: side-request
    when: { kind: side }
    tier: cheap
    effort: low

  # A compaction reads the whole conversation, so it goes where that is cached.
  - name: side-request
    when: { kind: compaction }
    tier: last-answered

  - name: side-request
    when: { kind: compaction }
    tier: sonnet

  # Deciding or reading has turned into building.
  - name: handover
    when: { planAccepted: true, difficulty: hard }
    tier: sonnet
    effort: higher
    skill: execute
    alwaysMoves: true

  - name: handover
    when:
      - { planAccepted: true }
      - { edited: true, planMode: false, previousRule: decision, escalated: false }
      - { edited: true, planMode: false, previousTier: [cheap, fable], escalated: false }
    tier: sonnet
    skill: execute
    alwaysMoves: true

  # A check has failed after each of two fixes, the same call has failed three times in a row, or the person says a
  # second time that it is still wrong.
  - name: escalation
    when:
      - { missed: true }
      - { escalated: true, kind: human }
    tier: escalated
    effort: high

  - name: tool-loop
    when: { kind: step }
    tier: last-answered

  - name: security
    when: { intent: security, difficulty: [normal, hard] }
    tier: opus
    effort: high

  - name: decision
    when: { planMode: true }
    tier: fable
    effort: high
    skill: plan

  - name: decision
    when: { intent: [plan, review], difficulty: [normal, hard] }
    tier: fable
    effort: high

  - name: bulk-read
    when: { intent: [summarize, discover, research], difficulty: [trivial, normal], newTokensOver: 50000, needsSkill: false }
    tier: cheap

  - name: ships-to-users
    when: { intent: polish, difficulty: hard }
    tier: opus
    effort: higher

  - name: ships-to-users
    when: { intent: polish, difficulty: normal }
    tier: opus
    effort: medium

  - name: light
    when: { intent: [summarize, chat], difficulty: [trivial, normal], confidenceAtLeast: 0.59, needsSkill: false }
    tier: cheap
    effort: low

  - name: follow-up
    when: { intent: continue, difficulty: hard }
    tier: conversation
    atLeast: sonnet
    effort: higher

  - name: follow-up
    when: { intent: continue }
    tier: conversation
    atLeast: sonnet

  - name: follow-up
    when: { stillWrong: true, difficulty: hard }
    tier: conversation
    atLeast: sonnet
    effort: higher
    skill: debug

  - name: follow-up
    when: { stillWrong: true }
    tier: conversation
    atLeast: sonnet
    skill: debug

  - name: hard-task
    when: { difficulty: hard }
    tier: sonnet
    effort: higher

  - name: spec-complete
    when: { statesDone: true }
    tier: sonnet
    effort: medium

  - name: default
    tier: sonnet
