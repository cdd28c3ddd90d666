"""Applications of three objects each, 25 to a namespace."""

import random
from concurrent.futures import ThreadPoolExecutor

from auditor.parsing.documents import read_documents
from tests.support.api import Api

APPLICATION = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  namespace: {namespace}
  labels: {{app: {name}, edition: first}}
spec:
  replicas: {replicas}
  selector:
    matchLabels:
      app: {name}
  template:
    metadata:
      labels:
        app: {name}
    spec:
      containers:
        - name: main
          image: registry.example/{name}:1.{minor}.0
          args: ["--port={port}", "--log-level=info"]
          ports:
            - {{name: http, containerPort: {port}}}
          env:
{variables}
          livenessProbe:
            httpGet: {{path: /healthz, port: http}}
          resources:
            requests: {{cpu: {cpu}, memory: 256Mi}}
            limits: {{memory: 1024Mi}}
          securityContext:
            privileged: {privileged}
          volumeMounts:
            - {{name: settings, mountPath: /etc/app}}
      volumes:
        - name: settings
          configMap:
            name: {name}
---
apiVersion: v1
kind: Service
metadata:
  name: {name}
  namespace: {namespace}
  labels: {{edition: first}}
spec:
  selector:
    app: {name}
  ports:
    - {{name: http, port: 80, targetPort: http}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {name}
  namespace: {namespace}
  labels: {{edition: first}}
data:
  app.ini: |
    [server]
    port = {port}
"""


def place_of(index):
    return f"team-{index // 25}", f"app-{index}"


def fleet_files(applications):
    """The first files of a larger fleet are those of a smaller one."""
    files = {}
    for index in range(applications):
        (namespace, name), dice = place_of(index), random.Random(index)
        variables = (
            f'            - name: SETTING_{n}\n              value: "{dice.random()}"' for n in range(1 + index % 8)
        )
        files[f"apps/{namespace}/00-namespace.yaml"] = (
            f"apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {namespace}\n"
        )
        files[f"apps/{namespace}/{name}.yaml"] = APPLICATION.format(
            name=name,
            namespace=namespace,
            variables="\n".join(variables),
            replicas=dice.randint(1, 5),
            minor=dice.randrange(40),
            port=dice.randint(3000, 9000),
            cpu=dice.choice(["100m", "0.25", "1"]),
            privileged="true" if index % 10 == 0 else "false",
        )
    return files


def load(plane, objects):
    """Returns the live objects, in order."""
    api = Api(plane, "default")
    first = [api.apply(it) for it in objects if it["kind"] == "Namespace"]
    with ThreadPoolExecutor(4) as pool:
        return first + list(pool.map(api.apply, (it for it in objects if it["kind"] != "Namespace")))


def objects_in(texts):
    return [document.value for text in texts for document in read_documents(text.encode())]
