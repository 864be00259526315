global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - idsd.rules.yml

scrape_configs:
  # The rules and the dashboard expect this job name. A fleet is more targets.
  - job_name: idsd
    static_configs:
      - targets: ["127.0.0.1:9464"]
      # - targets: ["127.0.0.1:9465"] # the detector of compose's fleet profile

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]
