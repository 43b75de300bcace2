"""The pilot and the evaluator, and what they may spend."""

from pytest_agentqa.core.settings.base import Table, group, setting


@group
class ModelSettings(Table):
    model: str | None = setting(None, "The pilot's model, by its litellm name.", flag="--agent-qa-model")
    model_base_url: str | None = setting(None, "The address of the pilot's model server.")
    model_key_env: str | None = setting(None, "The variable that holds the pilot's key, if not the provider's usual.")
    model_reasoning: str | None = setting(None, "The pilot's reasoning level, such as low or high.")
    model_timeout: float = setting(120, "Seconds to wait for one reply of the pilot.", gt=0)
    evaluator_model: str | None = setting(
        None, "The evaluator's model; the pilot's by default.", flag="--agent-qa-evaluator-model"
    )
    evaluator_base_url: str | None = setting(None, "The address of the evaluator's model server.")
    evaluator_key_env: str | None = setting(None, "The variable that holds the evaluator's key.")
    evaluator_reasoning: str | None = setting(None, "The evaluator's reasoning level.")
    evaluator_timeout: float = setting(120, "Seconds to wait for the evaluator's reply.", gt=0)
    figure_model: str | None = setting(None, "The model that judges figures; the evaluator's by default.")
    figure_base_url: str | None = setting(None, "The address of its server.")
    figure_key_env: str | None = setting(None, "The variable that holds its key.")
    embedding_model: str | None = setting(None, "A litellm name, or sentence-transformers/NAME for this computer.")
    embedding_base_url: str | None = setting(None, "The address of its server.")
    embedding_key_env: str | None = setting(None, "The variable that holds its key.")
    confidence: float = setting(0.8, "The least confidence at which a judgment counts.", ge=0.5, le=1)
    budget_usd: float | None = setting(None, "The whole run's cap in dollars.", flag="--agent-qa-budget", ge=0)
    budget_tokens: int | None = setting(None, "The whole run's cap in tokens.", ge=0)
    requests_per_second: float | None = setting(None, "Limit on model requests.", gt=0)
    requests_per_minute: float | None = setting(None, "Limit on model requests.", gt=0)
    tokens_per_second: float | None = setting(None, "Limit on model tokens.", gt=0)
    tokens_per_minute: float | None = setting(None, "Limit on model tokens.", gt=0)
