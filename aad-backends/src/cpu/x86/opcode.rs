//! The vector instructions, with their encodings for AVX-512 and AVX2 in `f64` and `f32`.

use iced_x86::Code;

use crate::vector::isa::{Isa, VectorType};

impl VectorType {
    /// AVX-512 has 32 registers, and masks in registers of their own. AVX2 has 16, and masks in vectors.
    pub fn has_avx512(self) -> bool {
        self.isa == Isa::Avx512
    }

    /// The size of a vector.
    pub fn bytes(self) -> usize {
        if self.has_avx512() { 64 } else { 32 }
    }

    /// The size of a lane.
    pub fn lane_bytes(self) -> usize {
        if self.is_f32() { 4 } else { 8 }
    }
}

macro_rules! opcodes {
    ($($name:ident: $zmm_f64:ident $zmm_f32:ident $ymm_f64:ident $ymm_f32:ident;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Opcode {
            $($name,)+
        }

        impl Opcode {
            /// The encoding, which is `Code::INVALID` if such vectors lack it.
            pub fn code(self, vectors: VectorType) -> Code {
                let codes = match self {
                    $(Self::$name => [[Code::$ymm_f64, Code::$ymm_f32], [Code::$zmm_f64, Code::$zmm_f32]],)+
                };
                codes[usize::from(vectors.has_avx512())][usize::from(vectors.is_f32())]
            }
        }
    };
}

opcodes! {
    Move: EVEX_Vmovupd_zmm_k1z_zmmm512 EVEX_Vmovups_zmm_k1z_zmmm512
          VEX_Vmovupd_ymm_ymmm256 VEX_Vmovups_ymm_ymmm256;
    Store: EVEX_Vmovupd_zmmm512_k1z_zmm EVEX_Vmovups_zmmm512_k1z_zmm
           VEX_Vmovupd_ymmm256_ymm VEX_Vmovups_ymmm256_ymm;
    Broadcast: EVEX_Vbroadcastsd_zmm_k1z_xmmm64 EVEX_Vbroadcastss_zmm_k1z_xmmm32
               VEX_Vbroadcastsd_ymm_m64 VEX_Vbroadcastss_ymm_m32;
    Add: EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er
         VEX_Vaddpd_ymm_ymm_ymmm256 VEX_Vaddps_ymm_ymm_ymmm256;
    Sub: EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er
         VEX_Vsubpd_ymm_ymm_ymmm256 VEX_Vsubps_ymm_ymm_ymmm256;
    Mul: EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er
         VEX_Vmulpd_ymm_ymm_ymmm256 VEX_Vmulps_ymm_ymm_ymmm256;
    Div: EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er
         VEX_Vdivpd_ymm_ymm_ymmm256 VEX_Vdivps_ymm_ymm_ymmm256;
    Max: EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae
         VEX_Vmaxpd_ymm_ymm_ymmm256 VEX_Vmaxps_ymm_ymm_ymmm256;
    Min: EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae
         VEX_Vminpd_ymm_ymm_ymmm256 VEX_Vminps_ymm_ymm_ymmm256;
    And: EVEX_Vandpd_zmm_k1z_zmm_zmmm512b64 EVEX_Vandps_zmm_k1z_zmm_zmmm512b32
         VEX_Vandpd_ymm_ymm_ymmm256 VEX_Vandps_ymm_ymm_ymmm256;
    AndNot: EVEX_Vandnpd_zmm_k1z_zmm_zmmm512b64 EVEX_Vandnps_zmm_k1z_zmm_zmmm512b32
            VEX_Vandnpd_ymm_ymm_ymmm256 VEX_Vandnps_ymm_ymm_ymmm256;
    Or: EVEX_Vorpd_zmm_k1z_zmm_zmmm512b64 EVEX_Vorps_zmm_k1z_zmm_zmmm512b32
        VEX_Vorpd_ymm_ymm_ymmm256 VEX_Vorps_ymm_ymm_ymmm256;
    Xor: EVEX_Vxorpd_zmm_k1z_zmm_zmmm512b64 EVEX_Vxorps_zmm_k1z_zmm_zmmm512b32
         VEX_Vxorpd_ymm_ymm_ymmm256 VEX_Vxorps_ymm_ymm_ymmm256;
    Fma213: EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er
            VEX_Vfmadd213pd_ymm_ymm_ymmm256 VEX_Vfmadd213ps_ymm_ymm_ymmm256;
    Fma231: EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er
            VEX_Vfmadd231pd_ymm_ymm_ymmm256 VEX_Vfmadd231ps_ymm_ymm_ymmm256;
    Fma132: EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er
            VEX_Vfmadd132pd_ymm_ymm_ymmm256 VEX_Vfmadd132ps_ymm_ymm_ymmm256;
    Fnma213: EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er
             VEX_Vfnmadd213pd_ymm_ymm_ymmm256 VEX_Vfnmadd213ps_ymm_ymm_ymmm256;
    Fnma231: EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er
             VEX_Vfnmadd231pd_ymm_ymm_ymmm256 VEX_Vfnmadd231ps_ymm_ymm_ymmm256;
    Fnma132: EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er
             VEX_Vfnmadd132pd_ymm_ymm_ymmm256 VEX_Vfnmadd132ps_ymm_ymm_ymmm256;
    Sqrt: EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er
          VEX_Vsqrtpd_ymm_ymmm256 VEX_Vsqrtps_ymm_ymmm256;
    Round: EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae
           VEX_Vroundpd_ymm_ymmm256_imm8 VEX_Vroundps_ymm_ymmm256_imm8;
    Compare: EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae
             VEX_Vcmppd_ymm_ymm_ymmm256_imm8 VEX_Vcmpps_ymm_ymm_ymmm256_imm8;
    Blend: EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64 EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32
           VEX_Vblendvpd_ymm_ymm_ymmm256_ymm VEX_Vblendvps_ymm_ymm_ymmm256_ymm;
    Gather: EVEX_Vgatherqpd_zmm_k1_vm64z EVEX_Vgatherdps_zmm_k1_vm32z
            VEX_Vgatherqpd_ymm_vm64y_ymm VEX_Vgatherdps_ymm_vm32y_ymm;
    IntAdd: EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64 EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32
            VEX_Vpaddq_ymm_ymm_ymmm256 VEX_Vpaddd_ymm_ymm_ymmm256;
    IntSub: EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64 EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32
            VEX_Vpsubq_ymm_ymm_ymmm256 VEX_Vpsubd_ymm_ymm_ymmm256;
    ShiftLeft: EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64 EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32
               VEX_Vpsllvq_ymm_ymm_ymmm256 VEX_Vpsllvd_ymm_ymm_ymmm256;
    ShiftRight: EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64 EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32
                VEX_Vpsrlvq_ymm_ymm_ymmm256 VEX_Vpsrlvd_ymm_ymm_ymmm256;
    IntGreater: EVEX_Vpcmpgtq_kr_k1_zmm_zmmm512b64 EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32
                VEX_Vpcmpgtq_ymm_ymm_ymmm256 VEX_Vpcmpgtd_ymm_ymm_ymmm256;
    IntEqual: EVEX_Vpcmpeqq_kr_k1_zmm_zmmm512b64 EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32
              VEX_Vpcmpeqq_ymm_ymm_ymmm256 VEX_Vpcmpeqd_ymm_ymm_ymmm256;
    IntMul: EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64 EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32
            INVALID VEX_Vpmulld_ymm_ymm_ymmm256;
    MulHalves: EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64 INVALID VEX_Vpmuludq_ymm_ymm_ymmm256 INVALID;
    IntMax: EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64 EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32
            INVALID VEX_Vpmaxsd_ymm_ymm_ymmm256;
    IntMin: EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64 EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32
            INVALID VEX_Vpminsd_ymm_ymm_ymmm256;
    UnsignedMin: EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64 EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32
                 INVALID VEX_Vpminud_ymm_ymm_ymmm256;
    ToInt: EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae
           INVALID VEX_Vcvttps2dq_ymm_ymmm256;
    ToReal: EVEX_Vcvtqq2pd_zmm_k1z_zmmm512b64_er EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er
            INVALID VEX_Vcvtdq2ps_ymm_ymmm256;
    Permute: EVEX_Vpermi2pd_zmm_k1z_zmm_zmmm512b64 EVEX_Vpermi2ps_zmm_k1z_zmm_zmmm512b32 INVALID INVALID;
    RepeatLowHalves: INVALID INVALID VEX_Vmovsldup_ymm_ymmm256 INVALID;
    PermuteHalves: INVALID INVALID VEX_Vpermps_ymm_ymm_ymmm256 INVALID;
    BlendHalves: INVALID INVALID VEX_Vblendps_ymm_ymm_ymmm256_imm8 INVALID;
    Scale: EVEX_Vscalefpd_zmm_k1z_zmm_zmmm512b64_er EVEX_Vscalefps_zmm_k1z_zmm_zmmm512b32_er
           INVALID INVALID;
    Exponent: EVEX_Vgetexppd_zmm_k1z_zmmm512b64_sae EVEX_Vgetexpps_zmm_k1z_zmmm512b32_sae INVALID INVALID;
    Mantissa: EVEX_Vgetmantpd_zmm_k1z_zmmm512b64_imm8_sae EVEX_Vgetmantps_zmm_k1z_zmmm512b32_imm8_sae
              INVALID INVALID;
    TestBits: EVEX_Vptestmq_kr_k1_zmm_zmmm512b64 EVEX_Vptestmd_kr_k1_zmm_zmmm512b32 INVALID INVALID;
    MaskToVector: EVEX_Vpmovm2q_zmm_kr EVEX_Vpmovm2d_zmm_kr INVALID INVALID;
    VectorToMask: EVEX_Vpmovq2m_kr_zmm EVEX_Vpmovd2m_kr_zmm INVALID INVALID;
    MaskAnd: VEX_Kandw_kr_kr_kr VEX_Kandw_kr_kr_kr INVALID INVALID;
    MaskOr: VEX_Korw_kr_kr_kr VEX_Korw_kr_kr_kr INVALID INVALID;
    MaskXor: VEX_Kxorw_kr_kr_kr VEX_Kxorw_kr_kr_kr INVALID INVALID;
    MaskEqual: VEX_Kxnorw_kr_kr_kr VEX_Kxnorw_kr_kr_kr INVALID INVALID;
    MaskNot: VEX_Knotw_kr_kr VEX_Knotw_kr_kr INVALID INVALID;
    MaskMove: VEX_Kmovw_kr_km16 VEX_Kmovw_kr_km16 INVALID INVALID;
    MaskStore: VEX_Kmovw_m16_kr VEX_Kmovw_m16_kr INVALID INVALID;
}

impl Opcode {
    /// Whether its two sources may trade places.
    pub fn commutes(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Add | Mul | And | Or | Xor | IntAdd | IntMul | IntMax | IntMin | UnsignedMin | IntEqual
        )
    }

    /// Whether the result is ready after one cycle.
    pub fn takes_one_cycle(self) -> bool {
        use Opcode::*;
        matches!(self, Move | And | AndNot | Or | Xor | Blend | IntAdd | IntSub | ShiftLeft | ShiftRight)
            || matches!(self, MaskAnd | MaskOr | MaskXor | MaskNot | RepeatLowHalves | BlendHalves)
    }

    /// Whether its last source may be a vector in memory.
    pub fn reads_memory(self, vectors: VectorType) -> bool {
        use Opcode::*;
        match self {
            Blend => vectors.has_avx512(),
            MaskToVector | VectorToMask | MaskAnd | MaskOr | MaskXor | MaskEqual | MaskNot => false,
            _ => true,
        }
    }
}
