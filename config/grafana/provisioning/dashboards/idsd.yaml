apiVersion: 1
providers:
  - name: idsd
    type: file
    options:
      path: /etc/grafana/dashboards
