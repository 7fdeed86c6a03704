# promtool test rules deploy/alerts_test.yaml
rule_files: [replank/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a halt is reported once, although the projector changed
    interval: 1m
    input_series:
      - {series: 'replank_nodepools_halted{nodepool="web",pod="a"}', values: 0 1 1 stale}
      - {series: 'replank_nodepools_halted{nodepool="web",pod="b"}', values: _ _ _ 1 1 0}
      - {series: 'replank_nodepools_halted{nodepool="batch",pod="a"}', values: 0x5}
    promql_expr_test:
      - expr: ALERTS{alertname="ReplankRolloutHalted",alertstate="firing"}
        eval_time: 3m
        exp_samples:
          - {labels: 'ALERTS{alertname="ReplankRolloutHalted",alertstate="firing",nodepool="web",severity="warning"}', value: 1}
    alert_rule_test:
      - {alertname: ReplankRolloutHalted, eval_time: 5m, exp_alerts: []}

  - name: only a pool that is held and makes no progress has stalled
    interval: 1m
    input_series:
      - {series: 'replank_nodepools_drifted_nodes{nodepool="stuck"}', values: 3x90}
      - {series: 'replank_nodepools_enforced{nodepool="stuck"}', values: 1x90}
      - {series: 'replank_voluntary_disruption_blocked_nodes{nodepool="stuck",cause="PDBClosed"}', values: 3x90}
      - {series: 'replank_nodepools_drifted_nodes{nodepool="moving"}', values: 9x30 8x30 7x30}
      - {series: 'replank_nodepools_enforced{nodepool="moving"}', values: 1x90}
      - {series: 'replank_nodepools_nodes_consuming_budgets{nodepool="moving",reason="Drifted"}', values: 1x90}
      - {series: 'replank_nodepools_drifted_nodes{nodepool="awaiting-window"}', values: 3x90}
      - {series: 'replank_nodepools_enforced{nodepool="awaiting-window"}', values: 1x90}
      - {series: 'replank_nodepools_drifted_nodes{nodepool="paused"}', values: 3x90}
      - {series: 'replank_nodepools_enforced{nodepool="paused"}', values: 1x90}
      - {series: 'replank_nodepools_paused{nodepool="paused"}', values: 1x90}
      - {series: 'replank_voluntary_disruption_blocked_nodes{nodepool="paused",cause="Paused"}', values: 3x90}
      - {series: 'replank_nodepools_drifted_nodes{nodepool="observed"}', values: 3x90}
      - {series: 'replank_nodepools_enforced{nodepool="observed"}', values: 0x90}
      - {series: 'replank_voluntary_disruption_blocked_nodes{nodepool="observed",cause="PDBClosed"}', values: 3x90}
    alert_rule_test:
      - {alertname: ReplankRolloutStalled, eval_time: 50m, exp_alerts: []}
      - alertname: ReplankRolloutStalled
        eval_time: 80m
        exp_alerts:
          - exp_labels: {nodepool: stuck, severity: warning}
            exp_annotations:
              summary: NodePool stuck has drifted nodes, and none has gone for an hour. `replank status` names what holds them.

  - name: the projector dies, and takes the pools' gauges with it
    interval: 1m
    input_series:
      - {series: 'replank_role_active{role="ingest"}', values: 1x60}
      - {series: 'replank_role_active{role="decider",pod="active"}', values: 1x60}
      - {series: 'replank_role_active{role="decider",pod="standby"}', values: 0x60}
      - {series: 'replank_role_active{role="actuator"}', values: 1x60}
      - {series: 'replank_role_active{role="projector"}', values: 1x20 stale}
      - {series: 'replank_nodepools_enforced{nodepool="web"}', values: 1x20 stale}
      - {series: 'replank_nodepools_enforced{nodepool="observed"}', values: 0x20 stale}
    alert_rule_test:
      - {alertname: ReplankHandedOverButNobodyActs, eval_time: 20m, exp_alerts: []}
      - {alertname: ReplankRoleDown, eval_time: 20m, exp_alerts: []}
      - alertname: ReplankHandedOverButNobodyActs
        eval_time: 40m
        exp_alerts:
          - exp_labels: {nodepool: web, severity: critical}
            exp_annotations:
              summary: NodePool web is handed over, but a role of Replank is down, so nothing replaces its nodes.
      - alertname: ReplankRoleDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A role of Replank has no active process.}

  - name: a pool that neither controller looks after
    interval: 4m
    input_series:
      - {series: 'karpenter_nodepools_allowed_disruptions{nodepool="orphan",reason="Drifted"}', values: 0x400}
      - {series: 'karpenter_nodepools_allowed_disruptions{nodepool="enforced",reason="Drifted"}', values: 0x400}
      - {series: 'replank_nodepools_enforced{nodepool="enforced"}', values: 1x400}
      - {series: 'karpenter_nodepools_allowed_disruptions{nodepool="empty",reason="Drifted"}', values: 0x400}
      - {series: 'replank_nodepools_nodes{nodepool="empty"}', values: 0x400}
      - {series: 'karpenter_nodepools_allowed_disruptions{nodepool="karpenters",reason="Drifted"}', values: 0x400}
      - {series: 'karpenter_nodepools_allowed_disruptions{nodepool="karpenters",reason="Empty"}', values: 2x400}
    alert_rule_test:
      - alertname: ReplankHandedOverButNotEnforced
        eval_time: 25h
        exp_alerts:
          - exp_labels: {nodepool: orphan, severity: warning}
            exp_annotations:
              summary: Karpenter may not disrupt NodePool orphan, and Replank does not enforce it. Enforce it, or hand it back.

  - name: lag that lasts, a log that is not trimmed, and a source that stays out of sync
    interval: 1m
    input_series:
      - {series: 'replank_log_lag_packs{pod="slow"}', values: 0+50x30}
      - {series: 'replank_log_lag_packs{pod="starting"}', values: 0x17 900 400 0x10}
      - {series: replank_log_bytes, values: 75x10 95x20}
      - {series: replank_log_limit_bytes, values: 100x30}
      - {series: 'replank_source_healthy{source="images"}', values: 0x30}
      - {series: 'replank_source_healthy{source="cluster"}', values: 1x17 0 0 1x10}
    alert_rule_test:
      - {alertname: ReplankLogFilling, eval_time: 10m, exp_alerts: []}
      - alertname: ReplankLogFilling
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Replank's log is not being trimmed. When it is full, all disruption stops."}
      - alertname: ReplankLogLag
        eval_time: 19m
        exp_alerts:
          - exp_labels: {pod: slow, severity: warning}
            exp_annotations: {summary: Pod slow is more than 100 packs behind Replank's log.}
      - alertname: ReplankInputStale
        eval_time: 19m
        exp_alerts:
          - exp_labels: {source: images, severity: warning}
            exp_annotations: {summary: Replank's source images is not in sync. Ingest's log says why.}
