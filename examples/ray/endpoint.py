"""Serves a model with Ray Serve. POST a JSON object of inputs by name, and get one of outputs."""

import argparse

import oarlock
from ray import serve
from starlette.requests import Request
from starlette.responses import JSONResponse


class Endpoint:
    """Ray makes one in each replica. The predictor arrives pickled, and plans for that machine."""

    def __init__(self, predictor: oarlock.Predictor) -> None:
        self.predictor = predictor

    async def __call__(self, request: Request) -> JSONResponse:
        if request.method != "POST":
            return JSONResponse({"error": "the method must be POST"}, 405, {"Allow": "POST"})
        try:
            inputs = await request.json()
        except (ValueError, RecursionError) as error:
            return JSONResponse({"error": f"the body is not JSON: {error}"}, 400)
        try:
            outputs = zip(self.predictor.output_names, self.predictor.run(inputs), strict=True)
        except (oarlock.ArgumentError, oarlock.UnsupportedError) as error:
            return JSONResponse({"error": str(error)}, 400)
        try:
            return JSONResponse({name: array.tolist() for name, array in outputs})
        except ValueError:
            return JSONResponse({"error": "these inputs give NaN or an infinity"}, 422)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--places", help="each replica takes those that it has")
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--cpus", type=int, default=1, help="for each replica")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()

    predictor = oarlock.Predictor(options.model, options.places, threads=options.cpus)
    deployment = serve.deployment(
        Endpoint, num_replicas=options.replicas, ray_actor_options={"num_cpus": options.cpus}
    )
    serve.start("HeadOnly", http_options={"host": options.host, "port": options.port})
    try:
        serve.run(deployment.bind(predictor), name="oarlock", blocking=True)
    except KeyboardInterrupt:
        serve.delete("oarlock")  # or it would stay on the cluster


if __name__ == "__main__":
    main()
