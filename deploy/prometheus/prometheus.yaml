# A Prometheus without the Operator: prometheus --config.file=prometheus.yaml
global:
  scrape_interval: 30s
  evaluation_interval: 30s
rule_files: [rules.yaml]
scrape_configs:
  - job_name: auditor
    honor_labels: true  # `namespace` is the audited object's, not the daemon's
    static_configs:
      - targets: ["127.0.0.1:9797"]
