# A dry run plans, and runs no gate.
format: 1
case:
  case_id: 01JBENCH000000000000000009
  repo_fixture: node_yarn_berry_pnp
  cve: CVE-2023-26115
  cassette_id: none
  execution_mode: dry_run
expect:
  terminal_state: awaiting_human_review
  failure_modes: [phase6.hitl_dry_run]
  max_attempts: 0
