# GPUs by compute capability. A model's other names follow it after "|".
# Case, spaces, hyphens and brand words such as "Tesla" or "GeForce" never matter.
sources:
  models: unverified. On a host with a card, the capability that its driver reports stands.
  last_driver: press reports of NVIDIA's schedule; Fermi's is unverified
entries:
  - {capability: "2.0", generation: Fermi, last_driver: "390",
     models: [GTX 470, GTX 480, GTX 570, GTX 580, GTX 590, C2050, C2070, C2075, M2050, M2070, M2090]}
  - {capability: "2.1", generation: Fermi, last_driver: "390",
     models: [GTX 460, GTX 550 Ti, GTX 560, GTX 560 Ti, GT 540M, GT 610, 820M]}
  - {capability: "3.0", generation: Kepler, last_driver: "470",
     models: [GTX 650, GTX 660, GTX 670, GTX 680, GTX 690, GTX 760, GTX 770, GT 650M, GT 750M, K10, K520,
              K2000, K4000, K4200, K5000]}
  - {capability: "3.5", generation: Kepler, last_driver: "470",
     models: [K20|K20m|K20c|K20X|K20Xm, K40|K40m|K40c|K40s|K40t, GTX 780, GTX 780 Ti, GTX Titan,
              GTX Titan Black, GTX Titan Z, K6000]}
  - {capability: "3.7", generation: Kepler, last_driver: "470", models: [K80]}
  - {capability: "5.0", generation: Maxwell, last_driver: "580",
     models: [GTX 750, GTX 750 Ti, GTX 850M, GTX 860M, GTX 950M, GTX 960M, 840M, 940M, 940MX, M10, K620, K2200]}
  - {capability: "5.2", generation: Maxwell, last_driver: "580",
     models: [GTX 950, GTX 960, GTX 970, GTX 970M, GTX 980, GTX 980M, GTX 980 Ti, GTX Titan X, M40, M60,
              M4000, M6000]}
  - {capability: "6.0", generation: Pascal, last_driver: "580", models: [P100, GP100]}
  - {capability: "6.1", generation: Pascal, last_driver: "580",
     models: [GT 1030, GTX 1050, GTX 1050 Ti, GTX 1060, GTX 1070, GTX 1070 Ti, GTX 1080, GTX 1080 Ti,
              Titan X (Pascal)|Titan X, Titan Xp, MX150, P4, P40, P2000, P4000, P5000, P6000]}
  - {capability: "7.0", generation: Volta, last_driver: "580", models: [V100|V100S, Titan V, GV100]}
  - {capability: "7.5", generation: Turing,
     models: [T4, GTX 1650, GTX 1650 Ti, GTX 1650 Super, GTX 1660, GTX 1660 Ti, GTX 1660 Super, RTX 2060,
              RTX 2060 Super, RTX 2070, RTX 2070 Super, RTX 2080, RTX 2080 Super, RTX 2080 Ti, Titan RTX,
              Quadro RTX 4000, Quadro RTX 5000, Quadro RTX 6000, Quadro RTX 8000]}
  - {capability: "8.0", generation: Ampere, models: [A100, A30, A800]}
  - {capability: "8.6", generation: Ampere,
     models: [RTX 3050, RTX 3050 Ti, RTX 3060, RTX 3060 Ti, RTX 3070, RTX 3070 Ti, RTX 3080, RTX 3080 Ti,
              RTX 3090, RTX 3090 Ti, A2, A10, A10G, A16, A40, RTX A2000, RTX A4000, RTX A5000, RTX A6000]}
  - {capability: "8.9", generation: Ada,
     models: [RTX 4050, RTX 4060, RTX 4060 Ti, RTX 4070, RTX 4070 Super, RTX 4070 Ti, RTX 4070 Ti Super,
              RTX 4080, RTX 4080 Super, RTX 4090, L4, L40, L40S, RTX 4000 Ada, RTX 5000 Ada, RTX 6000 Ada]}
  - {capability: "9.0", generation: Hopper, models: [H100, H200, H800, H20, GH200]}
  - {capability: "10.0", generation: Blackwell, models: [B100, B200, GB200]}
  - {capability: "12.0", generation: Blackwell,
     models: [RTX 5060, RTX 5060 Ti, RTX 5070, RTX 5070 Ti, RTX 5080, RTX 5090, RTX PRO 6000]}
