# A RetryProof contract: what arrives, what must hold, and how far to search.
# Read it, correct it, then run `retryproof approve` on this file.
version: 1
workflow: Refund webhook

# Who drafted this: the rules, or a model.
source: {mode: rules}

# The nodes that write. One with a role (guard, fault_only) needs no invariant.
effects:
  - {id: refunds, node: Create refund, harm: money}
  - {id: claim_create_refund, node: 'Claim: Create refund', harm: record, role: guard}
  - {id: record_create_refund, node: 'Record: Create refund', harm: record, role: guard}

# What must hold of each effect: it is not repeated, and it is not lost.
invariants:
  - {id: inv_refund_once, oracleType: at_most_once_effect, effectId: refunds, keyPath: $.key}
  - {id: inv_refund_not_lost, oracleType: no_lost_effect, effectId: refunds, keyPath: $.key}

# What may go wrong.
faults: [copy, refusal, unknown_outcome, crash]

# How far to search: faults in one schedule, executions at once, and the budget of steps.
bounds: {faults: 2, overlap: 2, steps: 2000000}

# What arrives and what the world answers. The key says which fields identify one event.
paths:
  - trigger: Refund requested
    sender: unknown
    key: [$.body.id]
    events:
      - item:
          headers: {host: n8n.example, user-agent: stand-in, content-type: application/json}
          params: {}
          query: {}
          body: {id: evt_refund_001, order_id: ord_1042, amount: 4200}
          webhookUrl: https://n8n.example/webhook/refund
          executionMode: production
      - item:
          headers: {host: n8n.example, user-agent: stand-in, content-type: application/json}
          params: {}
          query: {}
          body: {id: evt_refund_0012, order_id: ord_1042, amount: 4200}
          webhookUrl: https://n8n.example/webhook/refund
          executionMode: production

# Statements that create the tables, run first on empty stores.
sql:
  - |-
    CREATE TABLE IF NOT EXISTS retryproof_claims (
      key text PRIMARY KEY,
      state text NOT NULL,
      answer json,
      claimed_at timestamptz NOT NULL DEFAULT now()
    )

# Written by `retryproof approve`. Any other change to the plan voids it.
approval: {at: "2026-01-01T00:00:00Z", planHash: "5ecc91af05bd4d0b3fb140d8715113eb85a945b74f106cc29342e63e56dedeeb"}
