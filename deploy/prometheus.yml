# The lab names every instance in the registry, so a new service or replica needs no entry here.
global:
  scrape_interval: 5s

scrape_configs:
  - job_name: shop
    http_sd_configs:
      - url: http://lab:8000/api/targets
        refresh_interval: 5s
