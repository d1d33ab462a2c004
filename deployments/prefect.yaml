# The deployments of one study, for an organisation's own Prefect server. README.md has the steps.
# Every flow's deployment takes the study's name: that is how a sweep finds the one to start.
name: linkqa

definitions:
  common: &common
    name: "{{ $LINKQA_STUDY_NAME }}"
    tags: ["study:{{ $LINKQA_STUDY_NAME }}"]
    description: "**[Find this study's board](/v2/artifacts)**, whose key ends in `-board`."
    parameters:
      study: "{{ $LINKQA_STUDY }}"
    work_pool:
      name: linkqa

# The flows are installed with linkqa on every worker, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

deployments:
  - <<: *common
    entrypoint: linkqa.flows.sweep:sweep
    schedules:
      - interval: 300
  - <<: *common
    entrypoint: linkqa.flows.advance:advance_release
  - <<: *common
    entrypoint: linkqa.flows.operate:raise_budget
  - <<: *common
    entrypoint: linkqa.flows.operate:close_round
  - <<: *common
    entrypoint: linkqa.flows.operate:sign_off
  - <<: *common
    entrypoint: linkqa.flows.compare:compare_linkers
