from app.jobs.queue import SCORING
from app.jobs.schemas import Job
from app.jobs.starting import ACCEPTED, Starter
from app.scoring.batch import ScoringRequest
from app.web.guard import guarded_router, needs

router = guarded_router("/v1/scorings", "Models")


@router.post("", summary="Score a whole dataset", **ACCEPTED, **needs("score"))
async def score_dataset(body: ScoringRequest, starter: Starter) -> Job:
    """The job's `output_dataset_id` holds what the model's own scoring route would answer."""
    return await starter.start(SCORING, body)
