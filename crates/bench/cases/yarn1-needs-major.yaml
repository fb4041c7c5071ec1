# The first safe trim-newlines is two major releases away.
format: 1
case:
  case_id: 01JBENCH000000000000000011
  repo_fixture: node_yarn_classic
  cve: CVE-2021-33623
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: awaiting_human_review
  failure_modes: [phase6.hitl_findings_remain]
  max_attempts: 0
