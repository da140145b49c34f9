# What every service has. ../naming puts the service's name wherever these files say NAME.
resources: [deployment.yaml, service.yaml, scaling.yaml]
