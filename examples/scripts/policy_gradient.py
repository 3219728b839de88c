"""REINFORCE with a learned baseline balances a pole on a cart (Williams, 1992)."""

import argparse
import json
import math
from pathlib import Path

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.distributions import Categorical


class CartPole:
    """The task of Barto, Sutton and Anderson (1983). Each step earns 1, until the pole falls or 200 have passed."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def reset(self):
        self.state, self.steps = self.random.uniform(-0.05, 0.05, 4), 0
        return self.state

    def step(self, action):
        _, speed, angle, spin = self.state.tolist()
        sin, cos = math.sin(angle), math.cos(angle)
        push = ((10.0 if action else -10.0) + 0.05 * spin**2 * sin) / 1.1
        turning = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        self.state = self.state + 0.02 * np.array([speed, push - 0.05 * turning * cos / 1.1, spin, turning])
        self.steps += 1
        fallen = abs(self.state[0]) > 2.4 or abs(self.state[2]) > math.radians(12)
        return self.state, 1.0, fallen or self.steps == 200


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(4, 128)
        self.actor = nn.Linear(128, 2)
        self.critic = nn.Linear(128, 1)

    def forward(self, state):
        x = F.relu(self.hidden(state))
        return F.softmax(self.actor(x), dim=-1), self.critic(x)


def play(agent, env):
    """One episode."""
    state, done = env.reset(), False
    log_probs, values, rewards = [], [], []
    while not done:
        probs, value = agent(torch.from_numpy(state).float())
        policy = Categorical(probs)
        action = policy.sample()
        log_probs.append(policy.log_prob(action))
        values.append(value)
        state, reward, done = env.step(action.item())
        rewards.append(reward)
    return torch.stack(log_probs), torch.cat(values), rewards


def discounted(rewards, gamma=0.99):
    returns, total = [], 0.0
    for reward in reversed(rewards):
        total = reward + gamma * total
        returns.insert(0, total)
    returns = torch.tensor(returns)
    return (returns - returns.mean()) / (returns.std() + 1e-8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/policy_gradient"))
    parser.add_argument("--steps", type=int, default=40_000, help="how many moves to learn from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a few episodes only")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(args.seed)

    env, agent = CartPole(args.seed), Agent()
    optimizer = torch.optim.Adam(agent.parameters(), lr=5e-3)
    scores, best = [], 0.0
    while sum(scores) < (200 if args.quick else args.steps):
        log_probs, values, rewards = play(agent, env)
        returns = discounted(rewards)
        advantages = returns - values.detach()
        loss = -(log_probs * advantages).sum() + F.smooth_l1_loss(values, returns, reduction="sum")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        scores.append(sum(rewards))
        if len(scores) % (3 if args.quick else 25) == 0:
            recent = float(np.mean(scores[-25:]))
            print(f"episode {len(scores):4d}\tlast {scores[-1]:5.0f}\tmean of 25 {recent:6.1f}")
            if recent > best:
                best = recent
                torch.save(agent.state_dict(), args.out / "agent.pt")
    print(json.dumps({"best_mean_return": best, "episodes": len(scores)}))


if __name__ == "__main__":
    main()
