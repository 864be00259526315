# Sends every alert to a webhook, and the critical and high ones by e-mail too.
# Put in your own URL, mail server and addresses, and delete the way that you do not use.
route:
  receiver: webhook
  group_by: [alertname, instance, class]
  group_wait: 5s
  group_interval: 1m
  repeat_interval: 12h
  routes:
    - matchers: ['severity =~ "critical|high"']
      receiver: email
      continue: true
    - receiver: webhook

receivers:
  - name: webhook
    webhook_configs:
      - url: http://127.0.0.1:5001/

  - name: email
    email_configs:
      - to: root@localhost
        from: idsd@localhost
        smarthost: 127.0.0.1:25
        require_tls: false # only for a mail server on this host
        headers:
          Subject: "[idsd {{ .GroupLabels.instance }}] {{ (index .Alerts.Firing 0).Annotations.summary }}"
        html: ""
        text: |
          {{ range .Alerts.Firing -}}
          {{ .Labels.severity }}: {{ .Annotations.summary }}
          {{ .Annotations.action }}

          {{ end }}
