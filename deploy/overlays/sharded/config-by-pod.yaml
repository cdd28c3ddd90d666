apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: auditor
spec:
  template:
    spec:
      containers:
        - name: auditor
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: AUDITOR_CONFIG, value: /etc/auditor/$(POD_NAME).yaml}
