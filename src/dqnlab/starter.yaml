# A study trains each agent under each schedule once per seed, tests every model, and compares
# them. `dqnlab schema --markdown` lists all the keys.

paper:
  title: Does Double DQN help on CartPole?

studies:
  first:
    env: CartPole-v1              # any Gymnasium id with discrete actions
    seeds: 10                     # a count, or a list such as [3, 5, 8]
    agents:                       # each may override any key of `train`
      dqn: {}
      ddqn: {double: true}
    schedules:                    # without this, every episode has the same pole
      uniform: {kind: uniform, parameter: length, low: 0.4, high: 1.8}
    train:
      steps: 30000                # or episodes: 300
      hidden: [64, 64]
      learning_rate: 1e-3
      epsilon_decay_steps: 5000
      target_sync_steps: 250
    test:
      episodes: 10                # at each of 30 lengths across the range above
