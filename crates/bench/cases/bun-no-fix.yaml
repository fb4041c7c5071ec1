# Every release of ip up to 2.0.1 is affected, and none is newer.
format: 1
case:
  case_id: 01JBENCH000000000000000013
  repo_fixture: node_bun
  cve: CVE-2024-29415
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: awaiting_human_review
  failure_modes: [phase6.hitl_findings_remain]
  max_attempts: 0
