extraEnv: [{name: PYTHONPATH, value: /code/code.zip}]
extraVolumes: [{name: code, configMap: {name: code}}]
extraVolumeMounts: [{name: code, mountPath: /code}]
