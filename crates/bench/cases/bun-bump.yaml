# ini is pinned to 1.3.5, so the manifest must change.
format: 1
case:
  case_id: 01JBENCH000000000000000012
  repo_fixture: node_bun
  cve: CVE-2020-7788
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: completed
  max_attempts: 1
