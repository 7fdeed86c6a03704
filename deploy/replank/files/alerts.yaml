# For a Prometheus that sees one cluster. deploy/alerts_test.yaml tests them.
groups:
  - name: replank
    rules:
      - alert: ReplankRolloutHalted
        expr: max by (nodepool) (replank_nodepools_halted) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The rollout of NodePool {{ $labels.nodepool }} has halted. `replank status` says why.

      # Waiting for a pace or a window is no stall, so a node must be blocked or draining.
      - alert: ReplankRolloutStalled
        expr: |
          (
            max by (nodepool) (replank_nodepools_drifted_nodes) > 0
            and max by (nodepool) (replank_nodepools_drifted_nodes) >= max by (nodepool) (max_over_time(replank_nodepools_drifted_nodes[1h]))
            and max by (nodepool) (replank_nodepools_enforced) == 1
            and (max by (nodepool) (replank_voluntary_disruption_blocked_nodes) > 0 or max by (nodepool) (replank_nodepools_nodes_consuming_budgets) > 0)
          )
          unless max by (nodepool) (replank_nodepools_paused) == 1
          unless max by (nodepool) (replank_nodepools_halted) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: NodePool {{ $labels.nodepool }} has drifted nodes, and none has gone for an hour. `replank status` names what holds them.

      # The pools' gauges vanish with the projector, so this looks back.
      - alert: ReplankHandedOverButNobodyActs
        expr: |
          (max by (nodepool) (replank_nodepools_enforced) or max by (nodepool) (last_over_time(replank_nodepools_enforced[7d]))) == 1
          unless on () count(max by (role) (replank_role_active) == 1) == 4
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: NodePool {{ $labels.nodepool }} is handed over, but a role of Replank is down, so nothing replaces its nodes.

      # Karpenter's own gauge, so that this holds with Replank gone.
      - alert: ReplankHandedOverButNotEnforced
        expr: |
          max by (nodepool) (karpenter_nodepools_allowed_disruptions) == 0
          unless max by (nodepool) (replank_nodepools_enforced) == 1
          unless max by (nodepool) (replank_nodepools_nodes) == 0
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: Karpenter may not disrupt NodePool {{ $labels.nodepool }}, and Replank does not enforce it. Enforce it, or hand it back.

      - alert: ReplankRoleDown
        expr: absent(count(max by (role) (replank_role_active) == 1) == 4)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A role of Replank has no active process.

      - alert: ReplankInputStale
        expr: max by (source) (replank_source_healthy) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Replank's source {{ $labels.source }} is not in sync. Ingest's log says why.

      - alert: ReplankLogLag
        expr: max by (pod) (replank_log_lag_packs) > 100 or max by (pod) (replank_relay_lag_packs) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pod {{ $labels.pod }} is more than 100 packs behind Replank's log.

      # The projector keeps it at three quarters.
      - alert: ReplankLogFilling
        expr: max(replank_log_bytes) / max(replank_log_limit_bytes) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Replank's log is not being trimmed. When it is full, all disruption stops.
